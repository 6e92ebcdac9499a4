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

// The commonest depthwise kernel. Its nine weights stay in registers, and each column of three
// inputs is loaded once and added to the three outputs that it belongs to.
void slide3x3(const Patch& patch, const float* staged, const float* weights, float* result) {
  const size_t channels = patch.inputs;
  const size_t line = patch.x.staged * channels;
  for (size_t y = 0; y < patch.y.count; ++y) {
    for (size_t c = 0; c < channels; c += 4) {
      std::array<Vec, 9> w{};
      unroll<9>([&](auto i) TP_INLINE { w[i] = loadVec(weights + i * channels + c); });
      const auto column = [&](const float* top, size_t kx, Vec sum) TP_INLINE {
        unroll<3>([&](auto ky) TP_INLINE {
          sum = multiplyAdd(loadVec(top + ky * line), w[3 * ky + kx], sum);
        });
        return sum;
      };
      const Vec zero = wasm_f32x4_splat(0);
      const float* top = staged + y * patch.y.stride * line + c;
      Vec twoColumns = column(top + channels, 1, column(top, 0, zero));
      Vec oneColumn = column(top + channels, 0, zero);
      float* out = result + y * patch.x.count * patch.outputs + c;
      const size_t outputs = patch.outputs;
      top += 2 * channels;
#pragma clang loop unroll(disable)
      for (size_t x = patch.x.count; x > 0; --x, top += channels, out += outputs) {
        const Vec done = column(top, 2, twoColumns);
        twoColumns = column(top, 1, oneColumn);
        oneColumn = column(top, 0, zero);
        storeVec(out, done);
      }
    }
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
    const auto isPlain3 = [](const PatchAxis& along) {
      return along.axis.kernel == 3 && along.dilation == 1;
    };
    if (isPlain3(patch.y) && isPlain3(patch.x) && patch.x.stride == 1)
      return slide3x3(patch, staged, weights, result);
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
