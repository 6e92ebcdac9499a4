#include "kernels/winograd/pack.h"

#include "base/memory.h"

namespace tensorpress::winograd {
namespace {

// Kernels are transformed this many at a time, in the order of their places in the result. That
// vectorises, and writes whole cache lines at each of the α² positions.
constexpr size_t kBatch = 32;
using Batch = std::array<double, kBatch>;

Batch combine(const std::array<double, kLargestAlpha>& factors, size_t count, const Batch* terms,
              size_t stride) {
  Batch sum{};
  for (size_t k = 0; k < count; ++k) {
    for (size_t i = 0; i < kBatch; ++i) sum[i] += factors[k] * terms[k * stride][i];
  }
  return sum;
}

}  // namespace

void packWeights(const Matrices& y, const Matrices& x, const Packing& packing, const float* weights,
                 float* packed) {
  const auto [outputs, inputs, unitCo, unitCi, ciFirst] = packing;
  const size_t taps = y.kernel * x.kernel;
  const size_t block = unitCi * unitCo;
  const size_t inputBlocks = divideUp(inputs, unitCi);
  const size_t places = divideUp(outputs, unitCo) * inputBlocks * block;
  const Buffer<Batch> kernels(taps);
  std::array<Batch, kLargestAlpha> row{};
  for (size_t first = 0; first < places; first += kBatch) {
    for (size_t i = 0; i < kBatch; ++i) {
      const size_t within = (first + i) % block;
      const size_t output = (first + i) / block / inputBlocks * unitCo +
                            (ciFirst ? within / unitCi : within % unitCo);
      const size_t input = (first + i) / block % inputBlocks * unitCi +
                           (ciFirst ? within % unitCi : within / unitCo);
      const bool present = output < outputs && input < inputs;
      for (size_t tap = 0; tap < taps; ++tap)
        kernels[tap][i] = present ? weights[(output * inputs + input) * taps + tap] : 0;
    }
    for (size_t py = 0; py < y.alpha; ++py) {
      for (size_t kx = 0; kx < x.kernel; ++kx)
        row[kx] = combine(y.g[py], y.kernel, &kernels[kx], x.kernel);
      for (size_t px = 0; px < x.alpha; ++px) {
        const Batch values = combine(x.g[px], x.kernel, row.data(), 1);
        std::copy_n(values.begin(), std::min(kBatch, places - first),
                    packed + (py * x.alpha + px) * places + first);
      }
    }
  }
}

}  // namespace tensorpress::winograd
