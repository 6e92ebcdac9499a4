#include "tensor/compare.h"

#include <cmath>

#include "base/checksum.h"
#include "base/logarithm.h"
#include "base/simd.h"

namespace tensorpress {
namespace {

constexpr uint64_t infinityBits(DType type) {
  switch (type) {
    case DType::Float16: return 0x7c00;
    case DType::BFloat16: return 0x7f80;
    case DType::Float32: return 0x7f800000;
    default: return 0x7ff0000000000000;
  }
}

// Returns false if there is a NaN.
bool canonicalize(DType type, MutableBytes values) {
  if (type == DType::Bool) {
    for (uint8_t& value : values) value = value != 0 ? 1 : 0;
  }
  if (!isFloat(type)) return true;
  return withWord(itemSize(type), [&]<class Word>(Word) {
    Word largest = 0;
    for (size_t at = 0; at < values.size(); at += sizeof(Word)) {
      const auto bits = load<Word>(&values[at]);
      const Word magnitude = static_cast<Word>(bits << 1) >> 1;
      largest = std::max(largest, magnitude);
      store<Word>(&values[at], magnitude == 0 ? 0 : bits);
    }
    return largest <= infinityBits(type);
  });
}

template <class Vector, class Scalar>
double sumSquares(size_t count, Vector vector, Scalar scalar) {
  Vec low = wasm_f64x2_splat(0);
  Vec high = low;
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Vec four = vector(i);
    const Vec front = wasm_f64x2_promote_low_f32x4(four);
    const Vec back = wasm_f64x2_promote_low_f32x4(interleave<8>(four, four).second);
    low = wasm_f64x2_add(low, wasm_f64x2_mul(front, front));
    high = wasm_f64x2_add(high, wasm_f64x2_mul(back, back));
  }
  const auto lanes = lanesOf<double>(wasm_f64x2_add(low, high));
  double sum = lanes[0] + lanes[1];
  for (; i < count; ++i) sum += static_cast<double>(scalar(i)) * scalar(i);
  return sum;
}

}  // namespace

double sumOfSquares(std::span<const float> values) {
  return sumSquares(
      values.size(), [=](size_t i) { return loadVec(&values[i]); },
      [=](size_t i) { return values[i]; });
}

double squaredDistance(std::span<const float> a, std::span<const float> b) {
  return sumSquares(
      a.size(), [=](size_t i) { return wasm_f32x4_sub(loadVec(&a[i]), loadVec(&b[i])); },
      [=](size_t i) { return a[i] - b[i]; });
}

float peakOf(std::span<const float> values) {
  // Without their signs, floats have the order of their bits, and NaN lies above infinity.
  uint32_t peak = 0;
  for (const float value : values) peak = std::max(peak, std::bit_cast<uint32_t>(std::abs(value)));
  return std::bit_cast<float>(std::min(peak, std::bit_cast<uint32_t>(INFINITY)));
}

void addDifference(std::span<const double> a, std::span<const double> b, Difference& total) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i])) total.signal += a[i] * a[i];
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double error = std::isnan(a[i] - b[i]) ? INFINITY : std::abs(a[i] - b[i]);
    total.noise += error * error;
    total.largest = std::max(total.largest, error);
  }
}

double decibels(double signal, double noise) {
  constexpr double kPerOctave = 3.010299956639812;
  return noise == 0 ? 300 : kPerOctave * portableLog2(std::clamp(signal / noise, 1e-30, 1e30));
}

bool valuesEqual(DType type, MutableBytes a, MutableBytes b) {
  if (!canonicalize(type, a) || !canonicalize(type, b)) return false;
  uint8_t difference = 0;
  for (size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

uint64_t hashValues(DType type, MutableBytes values, uint64_t seed) {
  canonicalize(type, values);
  const bool zeros = std::ranges::all_of(values, [](uint8_t byte) { return byte == 0; });
  return zeros ? 0 : checksum(values, seed);
}

}  // namespace tensorpress
