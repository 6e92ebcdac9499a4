#include "kernels/channelwise.h"

#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// In bytes, from the first pixel of the input and from the first weight.
struct Tap {
  uint32_t input, weight;
};

// Some output pixels of one row, which have the same taps.
struct Pixels {
  std::span<const Tap> taps;
  const uint8_t* input;
  const uint8_t* weights;
  size_t inputStep;  // bytes from one pixel's input to the next one's
  size_t count, channels;
  float factor;
  Output out;
};

// Eight sums at a time: two vectors of channels for each of four pixels, which share the loads of
// the weights, or four vectors of one pixel.
template <size_t Count, size_t Vectors, class Combine>
__attribute__((noinline)) void reducePixels(const Pixels all, float start, Combine combine) {
  const Vec factor = wasm_f32x4_splat(all.factor);
  for (size_t next = 0; next < all.count; next += Count) {
    // The last pixels overlap those before them.
    const size_t pixel = std::min(next, all.count - Count);
    for (size_t channel = 0; channel < all.channels; channel += 4 * Vectors) {
      const uint8_t* const input = all.input + pixel * all.inputStep + 4 * channel;
      std::array<Vec, Count * Vectors> sums{};
      unroll<Count * Vectors>([&](auto i) TP_INLINE { sums[i] = wasm_f32x4_splat(start); });
#pragma clang loop unroll(disable)
      for (const Tap& tap : all.taps) {
        const uint8_t* const weights = all.weights + 4 * channel + tap.weight;
        unroll<Count * Vectors>([&](auto i) TP_INLINE {
          const size_t lane = i % Vectors * kVecBytes;
          sums[i] =
              combine(sums[i], loadVec(input + tap.input + i / Vectors * all.inputStep + lane),
                      weights + lane);
        });
      }
      unroll<Vectors>([&](auto v) TP_INLINE {
        const size_t first = channel + 4 * v;
        if (first >= all.channels) return;
        const Vec scale = all.out.scale != nullptr ? loadVec(all.out.scale + first) : factor;
        const Vec bias =
            all.out.bias != nullptr ? loadVec(all.out.bias + first) : wasm_f32x4_splat(0);
        unroll<Count>([&](auto p) TP_INLINE {
          storeSome(all.out.values + (pixel + p) * all.out.stride + first,
                    multiplyAdd(sums[p * Vectors + v], scale, bias), all.channels - first);
        });
      });
    }
  }
}

using Reduce = void (*)(const Pixels&);

template <class Combine>
void reduceWith(Pixels pixels, float start, Combine combine) {
  if (pixels.count >= 4) return reducePixels<4, 2>(pixels, start, combine);
  reducePixels<1, 4>(pixels, start, combine);
}

void weigh(const Pixels& pixels) {
  reduceWith(pixels, 0, [](Vec sum, Vec value, const uint8_t* weight) TP_INLINE {
    return multiplyAdd(value, loadVec(weight), sum);
  });
}
void addUp(const Pixels& pixels) {
  reduceWith(pixels, 0,
             [](Vec sum, Vec value, const uint8_t*) TP_INLINE { return kAdd(sum, value); });
}
void findLargest(const Pixels& pixels) {
  reduceWith(pixels, -kInfinity,
             [](Vec most, Vec value, const uint8_t*) TP_INLINE { return kLarger(most, value); });
}

// How many taps lie within the padded input. With `roundsUp`, a window may reach beyond that.
int64_t paddedTapsAt(WindowAxis axis, int64_t position) {
  axis.input += std::exchange(axis.before, 0) + axis.after;
  return axis.tapsAt(position).end;
}

void slide(const Tensor& input, const Window& window, const float* weights, Pooling pooling,
           Reduce reduce, const Output& out) {
  const auto [z, y, x] = window.axes;
  const auto channels = static_cast<size_t>(input.size(1));
  const size_t pixelBytes = pixelStrideOf(input) * sizeof(float);
  const int64_t lines = input.size(0) * z.output * y.output;
  if (lines == 0 || x.output == 0 || channels == 0) return;
  int64_t mostTaps = 1;
  for (const WindowAxis& axis : window.axes) mostTaps *= std::min(axis.kernel, axis.input);
  // A long row is cut, so that it is finished while in cache, and so that threads can share it.
  constexpr int64_t kValuesAtOnce = 8192;
  const int64_t piece = std::max<int64_t>(16, kValuesAtOnce / static_cast<int64_t>(channels));
  const int64_t pieces = (x.output + piece - 1) / piece;
  const size_t threads = threadsFor(2.0 * static_cast<double>(lines * x.output) *
                                    static_cast<double>(mostTaps) * channels);
  const Scratch scratch(threads, {static_cast<uint64_t>(mostTaps) * sizeof(Tap)});
  const size_t tasks = threads == 1 ? 1 : std::min<int64_t>(lines * pieces, 4 * threads);

  parallelFor(tasks, threads, [&](size_t task, size_t thread) {
    Tap* const taps = scratch.part<Tap>(thread, 0);
    for (int64_t part = lines * pieces * task / tasks;
         part < static_cast<int64_t>(lines * pieces * (task + 1) / tasks); ++part) {
      const int64_t line = part / pieces;
      const int64_t oy = line % y.output;
      const int64_t oz = line / y.output % z.output;
      const int64_t item = line / y.output / z.output;
      const auto alongZ = z.tapsAt(oz);
      const auto alongY = y.tapsAt(oy);
      const int64_t first = x.output * (part % pieces) / pieces;
      const int64_t end = x.output * (part % pieces + 1) / pieces;
      for (int64_t ox = first, count = 0; ox < end; ox += count) {
        const auto alongX = x.tapsAt(ox);
        const bool isInside = alongX.end - alongX.first == x.kernel;
        count = isInside ? std::min(end, (x.input + x.before - x.extent()) / x.stride + 1) - ox : 1;
        Tap* tap = taps;
        for (int64_t kz = alongZ.first; kz < alongZ.end; ++kz) {
          for (int64_t ky = alongY.first; ky < alongY.end; ++ky) {
            const int64_t row = (item * z.input + z.start(oz) + kz * z.dilation) * y.input +
                                y.start(oy) + ky * y.dilation;
            const uint64_t firstWeight = (static_cast<uint64_t>(kz) * y.kernel + ky) * x.kernel;
#pragma clang loop unroll(disable) vectorize(disable)
            for (int64_t kx = alongX.first; kx < alongX.end; ++kx)
              *tap++ = {static_cast<uint32_t>((row * x.input + x.start(ox) + kx * x.dilation) *
                                              pixelBytes),
                        weights != nullptr
                            ? static_cast<uint32_t>((firstWeight + kx) * channels * sizeof(float))
                            : 0};
          }
        }
        float divisor = pooling == Pooling::Mean ? static_cast<float>(tap - taps) : 1;
        if (pooling == Pooling::MeanWithPadding)
          divisor = static_cast<float>(paddedTapsAt(z, oz)) *
                    static_cast<float>(paddedTapsAt(y, oy)) *
                    static_cast<float>(paddedTapsAt(x, ox));
        const auto* const bytes = input.data<uint8_t>();
        reduce({{taps, tap},
                bytes,
                weights != nullptr ? reinterpret_cast<const uint8_t*>(weights) : bytes,
                count > 1 ? static_cast<size_t>(x.stride) * pixelBytes : 0,
                static_cast<size_t>(count),
                channels,
                1 / divisor,
                out.from(line * x.output + ox, 0)});
      }
      out.from(line * x.output + first, 0).finish(end - first, channels);
    }
  });
}

}  // namespace

void convolveDepthwise(const Tensor& input, const Window& window, const Tensor& weights,
                       const Output& out) {
  slide(input, window, weights.data(), Pooling::Sum, weigh, out);
}

Tensor pool(const Tensor& input, const WindowOptions& options, Pooling pooling) {
  const Window window = options.over(input.shape());
  Tensor result(DType::Float32, input.shape().part(0, 2) + window.outputShape(),
                channelsLast(input.rank()));
  slide(withChannelsLast(input), window, nullptr, pooling,
        pooling == Pooling::Max ? findLargest : addUp,
        {result.data(), static_cast<size_t>(input.size(1))});
  return result;
}

}  // namespace tensorpress
