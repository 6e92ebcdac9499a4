// Chooses the grid for a piece of a tensor from that piece alone, and rounds the weights onto it.
#include <cmath>
#include <vector>

#include "base/logarithm.h"
#include "base/simd.h"
#include "codec/grid.h"
#include "tensor/cast.h"
#include "tensor/compare.h"

namespace tensorpress {
namespace {

// Codes, and differences between them, must fit a varint.
constexpr float kLargestCode = 0x1p25F;
// A line this far below the others is dead, and gets no finer step.
constexpr double kRowFloor = 0x1p-24;
constexpr double kColumnFloor = 0x1p-10;

struct Matrix {
  std::span<float> values;
  size_t columns;

  [[nodiscard]] size_t rows() const { return values.size() / columns; }
  [[nodiscard]] std::span<float> row(size_t r) const {
    return values.subspan(r * columns, columns);
  }
};

// Factors for lines with these mean squares. All are 1 unless they pay for their own bytes.
//
// Near the typical line, a step follows the square root of the spread: a small line matters less
// than a large one, though not in proportion. Further out it follows the spread itself, so that no
// line is more than a bit better or worse off than the others.
std::vector<uint8_t> fitFactors(std::span<const double> energies, size_t length, double floor) {
  constexpr double kBitsPerFactor = 3;
  const auto lines = static_cast<double>(energies.size());
  double mean = 0;
  for (const double energy : energies) mean += energy / lines;
  std::vector<uint8_t> codes(energies.size(), kUnitFactor);
  if (mean == 0) return codes;
  const auto octaves = [&](size_t i) {
    return energies[i] == 0 ? 0 : portableLog2(std::max(energies[i] / mean, floor)) / 2;
  };
  double typical = 0;
  double variance = 0;
  for (size_t i = 0; i < codes.size(); ++i) {
    typical += octaves(i) / lines;
    variance += octaves(i) * octaves(i) / lines;
  }
  // Chance alone gives a variance near 1 / length, and each unit of the rest costs 0.7 bit a
  // weight.
  if (0.7 * (variance * static_cast<double>(length) - 1.5) < kBitsPerFactor) return codes;
  for (size_t i = 0; i < codes.size(); ++i) {
    const double followed = octaves(i) - std::clamp((octaves(i) - typical) / 2, -1.0, 1.0);
    codes[i] = static_cast<int>(std::floor(4 * followed + kUnitFactor + 0.5));
  }
  return codes;
}

// Features and position tables change slowly from row to row.
bool rowsFollowEachOther(Matrix matrix) {
  const size_t pairs = matrix.values.size() - matrix.columns;
  double signal = 0;
  double change = 0;
  for (size_t i = 0; i < pairs; i += pairs / 1024 | 1) {
    const double next = matrix.values[i + matrix.columns];
    signal += next * next;
    change += (next - matrix.values[i]) * (next - matrix.values[i]);
  }
  return change < signal / 4;
}

struct Fit {
  std::vector<uint8_t> rows;
  std::vector<uint8_t> columns;
  double spread = 0;  // the root mean square, once the factors are taken out
};

Fit fitSpreads(Matrix matrix, std::span<const double> rowEnergies, bool flat) {
  Fit fit{std::vector(matrix.rows(), kUnitFactor), std::vector(matrix.columns, kUnitFactor)};
  if (!flat) fit.rows = fitFactors(rowEnergies, matrix.columns, kRowFloor);
  std::vector<double> energies(matrix.columns);
  std::vector<double> sums(matrix.columns);
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const double scale = 1.0 / factorOf(fit.rows[r]);
    const float* const row = matrix.row(r).data();
    for (size_t c = 0; c < energies.size(); ++c) {
      energies[c] += (row[c] * scale) * (row[c] * scale);
      sums[c] += row[c] * scale;
    }
  }
  if (!flat && matrix.rows() >= 16) {
    // About each column's mean. A column that hardly varies is often one that meets huge inputs.
    std::vector<double> variances(matrix.columns);
    for (size_t c = 0; c < variances.size(); ++c) {
      variances[c] =
          std::max(0.0, energies[c] - sums[c] * sums[c] / static_cast<double>(matrix.rows()));
    }
    fit.columns = fitFactors(variances, matrix.rows(), kColumnFloor);
  }
  for (size_t c = 0; c < energies.size(); ++c)
    fit.spread += energies[c] / factorOf(fit.columns[c]) / factorOf(fit.columns[c]);
  fit.spread = std::sqrt(fit.spread / static_cast<double>(matrix.values.size()));
  return fit;
}

// A kernel's taps see nearly the same input, so what reaches the output is mostly the sum of their
// errors. This turns the closest roundings the other way until that sum is within half a step.
void balanceErrors(std::span<const float> exact, int32_t* codes) {
  float sum = 0;
  for (size_t i = 0; i < exact.size(); ++i) sum += exact[i] - static_cast<float>(codes[i]);
  const float sign = sum < 0 ? -1 : 1;
  for (float left = std::abs(sum); left > 0.6F; left -= 1) {
    size_t closest = 0;
    float largest = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      const float error = sign * (exact[i] - static_cast<float>(codes[i]));
      closest = error > largest ? i : closest;
      largest = std::max(largest, error);
    }
    if (largest == 0) return;
    codes[closest] += static_cast<int32_t>(sign);
  }
}

void roundToGrid(Matrix matrix, const Grid& grid, Quantization quantization, int32_t* codes) {
  // On a coarse grid, 0 is so much cheaper than ±1 that it is worth a little more error.
  const float toZero =
      grid.predicted ? 0 : std::min(0.1F, quantization.step * quantization.step / 24);
  const size_t padded = roundUp(matrix.columns, 4);
  std::vector<float> inverses(padded, 1);
  std::vector<float> exact(padded);
  std::vector<int32_t> rounded(padded);
  for (size_t c = 0; c < matrix.columns; ++c) inverses[c] = 1 / factorOf(grid.columns[c]);
  const size_t taps =
      quantization.taps > 1 && matrix.columns % quantization.taps == 0 ? quantization.taps : 0;
  for (size_t r = 0; r < matrix.rows(); ++r, codes += matrix.columns) {
    std::ranges::copy(matrix.row(r), exact.begin());
    const Vec rowStep = wasm_f32x4_splat(grid.step * factorOf(grid.rows[r]));
    for (size_t c = 0; c < padded; c += 4) {
      const Vec steps =
          wasm_f32x4_mul(wasm_f32x4_div(loadVec(&exact[c]), rowStep), loadVec(&inverses[c]));
      const Vec size = wasm_f32x4_pmin(wasm_f32x4_splat(kLargestCode), wasm_f32x4_abs(steps));
      const Vec whole =
          wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_add(size, wasm_f32x4_splat(0.5F - toZero)));
      const Vec negative = wasm_i32x4_shr(steps, 31);
      storeVec(&exact[c], steps);
      storeVec(&rounded[c], wasm_i32x4_sub(wasm_v128_xor(whole, negative), negative));
    }
    for (size_t c = 0; taps > 0 && c < matrix.columns; c += taps)
      balanceErrors({&exact[c], taps}, &rounded[c]);
    std::copy_n(rounded.begin(), matrix.columns, codes);
  }
}

float medianFactor(Bytes codes) {
  const Histogram counts = countBytes(codes);
  size_t code = 0;
  for (size_t seen = counts[0]; 2 * seen < codes.size();) seen += counts[++code];
  return factorOf(code);
}

Buffer<float> floatsOf(Bytes data, Layout layout) {
  Buffer<float> values(data.size() / layout.width());
  if (layout.element == Element::Float32) {
    std::memcpy(values.data(), data.data(), data.size());
  } else {
    cast(layout.element == Element::Float16 ? DType::Float16 : DType::BFloat16, data.data(),
         DType::Float32, values.data(), values.size());
  }
  return values;
}

}  // namespace

std::optional<Distortion> encodeGrid(Bytes data, Layout layout, Quantization quantization,
                                     MutableBytes restored, Writer& out) {
  const Buffer<float> values = floatsOf(data, layout);
  const Matrix matrix{values, layout.columns > 0 && values.size() % layout.columns == 0
                                  ? layout.columns
                                  : values.size()};
  std::vector<double> rowEnergies(matrix.rows());
  Distortion distortion;
  for (size_t r = 0; r < matrix.rows(); ++r) {
    rowEnergies[r] = sumOfSquares(matrix.row(r));
    distortion.signal += rowEnergies[r];
  }
  if (!std::isfinite(distortion.signal)) return std::nullopt;

  const bool predicted = rowsFollowEachOther(matrix);
  const Fit fit = fitSpreads(matrix, rowEnergies, predicted);
  // These bounds keep every step a normal, finite float.
  const auto step =
      static_cast<float>(std::clamp(fit.spread * quantization.step, 0x1p-110, 0x1p110));
  const Grid grid{layout.element, step, fit.rows, fit.columns, predicted};
  const Buffer<int32_t> codes(values.size());
  roundToGrid(matrix, grid, quantization, codes.data());
  for (size_t i = codes.size(); predicted && i-- > matrix.columns;)
    codes[i] -= codes[i - matrix.columns];
  writeGrid(grid, codes, out);

  restoreWeights(grid, {reinterpret_cast<uint8_t*>(codes.data()), 4 * codes.size()}, restored);
  distortion.noise = squaredDistance(values, floatsOf(restored, layout));
  distortion.medianStep = step * medianFactor(fit.rows) * medianFactor(fit.columns);
  return distortion;
}

}  // namespace tensorpress
