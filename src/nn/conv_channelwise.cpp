#include <limits>

#include "base/multiply_add.h"
#include "nn/algorithms.h"

namespace tensorpress {
namespace {

// A few vectors of channels for each of a few pixels, which share the loads of the weights.
template <size_t Pixels, class Combine>
TP_INLINE inline void reducePixels(const Patch& patch, const float* window, const float* weights,
                                   float start, float* out, Combine combine) {
  constexpr size_t kVectors = 2;
  const size_t channels = patch.inputs;
  const size_t pixelStep = patch.x.stride * channels;
  const size_t tapStep = patch.x.dilation * channels;
  const size_t rowStep = patch.y.dilation * patch.x.staged * channels;
  const size_t height = patch.y.axis.kernel;
  const size_t width = patch.x.axis.kernel;
  for (size_t c = 0; c < channels; c += 4 * kVectors) {
    std::array<Vec, Pixels * kVectors> sums{};
    sums.fill(wasm_f32x4_splat(start));
    size_t weight = c;
    for (size_t ky = 0; ky < height; ++ky) {
      const float* tap = window + ky * rowStep + c;
#pragma clang loop unroll(disable)
      for (size_t kx = 0; kx < width; ++kx, tap += tapStep, weight += channels) {
        unroll<Pixels * kVectors>([&](auto i) TP_INLINE {
          const size_t lane = 4 * (i % kVectors);
          sums[i] = combine(sums[i], loadVec(tap + i / kVectors * pixelStep + lane), weights,
                            weight + lane);
        });
      }
    }
    unroll<Pixels * kVectors>([&](auto i) TP_INLINE {
      storeVec(out + i / kVectors * patch.outputs + c + 4 * (i % kVectors), sums[i]);
    });
  }
}

template <class Combine>
void reduce(const Patch& patch, const float* staged, const float* weights, float start,
            float* result, Combine combine) {
  constexpr size_t kPixels = 2;
  for (size_t y = 0; y < patch.y.count; ++y) {
    const float* const line = staged + y * patch.y.stride * patch.x.staged * patch.inputs;
    float* const out = result + y * patch.x.count * patch.outputs;
    const size_t step = patch.x.stride * patch.inputs;
    size_t x = 0;
    for (; x + kPixels <= patch.x.count; x += kPixels)
      reducePixels<kPixels>(patch, line + x * step, weights, start, out + x * patch.outputs,
                            combine);
    if (x < patch.x.count)
      reducePixels<1>(patch, line + x * step, weights, start, out + x * patch.outputs, combine);
  }
}

float tapsOf(const PatchAxis& along, size_t output, bool withPadding) {
  const int64_t start = along.source(output * along.stride);
  const int64_t inside =
      std::min<int64_t>(start + along.axis.kernel, along.axis.input) - std::max<int64_t>(start, 0);
  return static_cast<float>(withPadding ? along.axis.kernel : inside);
}

}  // namespace

void reduceChannelwise(const Patch& patch, Operation operation, const float* staged,
                       const float* weights, float* result) {
  if (operation == Operation::Convolve) {
    return reduce(patch, staged, weights, 0, result,
                  [](Vec sum, Vec value, const float* all, size_t at)
                      TP_INLINE { return multiplyAdd(value, loadVec(all + at), sum); });
  }
  if (operation == Operation::Max) {
    return reduce(patch, staged, nullptr, -std::numeric_limits<float>::infinity(), result,
                  [](Vec most, Vec value, const float*, size_t)
                      TP_INLINE { return wasm_f32x4_pmax(most, value); });
  }
  reduce(patch, staged, nullptr, 0, result, [](Vec sum, Vec value, const float*, size_t) TP_INLINE {
    return wasm_f32x4_add(sum, value);
  });
  const bool withPadding = operation == Operation::MeanWithPadding;
  for (size_t pixel = 0; pixel < patch.y.count * patch.x.count; ++pixel) {
    const float taps = tapsOf(patch.y, pixel / patch.x.count, withPadding) *
                       tapsOf(patch.x, pixel % patch.x.count, withPadding);
    for (float& sum : std::span(result + pixel * patch.outputs, patch.inputs)) sum /= taps;
  }
}

}  // namespace tensorpress
