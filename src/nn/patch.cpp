#include "nn/patch.h"

#include "nn/activation.h"

namespace tensorpress {
namespace {

TP_INLINE inline std::array<Vec, 4> transpose(const std::array<Vec, 4>& rows) {
  const VecPair even = interleave<4>(rows[0], rows[2]);
  const VecPair odd = interleave<4>(rows[1], rows[3]);
  const VecPair front = interleave<4>(even.first, odd.first);
  const VecPair back = interleave<4>(even.second, odd.second);
  return {front.first, front.second, back.first, back.second};
}

struct Strides {
  size_t pixel;
  size_t channel;
};

// Copies a row of pixels between any two layouts, through `change(values, channel)`, which takes
// one float or the vector of four channels.
template <class Change>
TP_INLINE inline void copyPixels(const float* from, Strides in, float* to, Strides out,
                                 size_t pixels, size_t channels, Change change) {
  const size_t vectorChannels = channels / 4 * 4;
  size_t done = 0;
  if (in.channel == 1 && out.channel == 1) {
    for (; done < pixels; ++done) {
      for (size_t c = 0; c < vectorChannels; c += 4)
        storeVec(to + done * out.pixel + c, change(loadVec(from + done * in.pixel + c), c));
    }
  } else if (in.pixel == 1 || in.channel == 1) {
    done = pixels / 4 * 4;
    const bool fromPlanes = in.channel != 1;
    for (size_t c = 0; c < vectorChannels; c += 4) {
      for (size_t p = 0; p < done; p += 4) {
        const float* const source = from + p * in.pixel + c * in.channel;
        float* const target = to + p * out.pixel + c * out.channel;
        std::array<Vec, 4> block{};
        // Only results are changed, and they always come with channels last.
        unroll<4>([&](auto i) TP_INLINE {
          block[i] = change(loadVec(source + i * (fromPlanes ? in.channel : in.pixel)), c);
        });
        block = transpose(block);
        unroll<4>([&](auto i) TP_INLINE {
          storeVec(target + i * (fromPlanes ? out.pixel : out.channel), block[i]);
        });
      }
    }
  }
  for (size_t c = done == pixels ? vectorChannels : 0; c < channels; ++c) {
    for (size_t p = c < vectorChannels ? done : 0; p < pixels; ++p) {
      to[p * out.pixel + c * out.channel] = change(from[p * in.pixel + c * in.channel], c);
    }
  }
}

}  // namespace

PatchAxis::PatchAxis(const ConvAxis& axis, size_t unit, size_t first, size_t most)
    : axis(axis),
      first(first),
      count(std::min<size_t>(most, axis.output - first)),
      unit(unit),
      tiles(divideUp(count, unit)) {
  const uint64_t outputs = tiles * unit;
  const uint64_t extent =
      (outputs - 1) * axis.stride + uint64_t{axis.kernel - 1} * axis.dilation + 1;
  gathered = extent > outputs * axis.kernel;
  staged = gathered ? outputs * axis.kernel : extent;
  stride = gathered ? axis.kernel : axis.stride;
  dilation = gathered ? 1 : axis.dilation;
}

int64_t PatchAxis::source(size_t index) const {
  const int64_t start = static_cast<int64_t>(first) * axis.stride - axis.padding;
  const auto i = static_cast<int64_t>(index);
  return start + (gathered ? i / axis.kernel * axis.stride + i % axis.kernel * axis.dilation : i);
}

void stageInput(Picture<const float> picture, const Patch& patch, float padding, float* staged) {
  const PatchAxis& x = patch.x;
  const int64_t width = x.axis.input;
  for (size_t row = 0; row < patch.y.staged; ++row) {
    const int64_t y = patch.y.source(row);
    const bool rowInside = y >= 0 && y < patch.y.axis.input;
    // Runs of pixels that are all inside the picture, or all padding.
    for (size_t at = 0, run = 0; at < x.staged; at += run, staged += run * patch.inputs) {
      const int64_t from = x.source(at);
      const int64_t left = x.gathered ? 1 : static_cast<int64_t>(x.staged - at);
      run = !rowInside || from >= width ? left : std::min(left, from < 0 ? -from : width - from);
      if (!rowInside || from < 0 || from >= width) {
        std::fill_n(staged, run * patch.inputs, padding);
        continue;
      }
      const float* const source = picture.first + (y * width + from) * picture.pixelStride;
      if (picture.channelStride == 1 && picture.pixelStride == patch.inputs) {
        std::memcpy(staged, source, run * patch.inputs * sizeof(float));
      } else {
        copyPixels(source, {picture.pixelStride, picture.channelStride}, staged, {patch.inputs, 1},
                   run, picture.channels, [](auto values, size_t) TP_INLINE { return values; });
      }
    }
  }
}

void storeResult(const float* result, const Patch& patch, const float* bias, Activation activation,
                 Picture<float> picture) {
  const Clamp clamp(activation);
  const auto finish = [=]<class Values>(Values values, size_t channel) TP_INLINE {
    if constexpr (std::is_same_v<Values, float>) {
      return clamp(bias != nullptr ? values + bias[channel] : values);
    } else {
      return clamp(bias != nullptr ? wasm_f32x4_add(values, loadVec(bias + channel)) : values);
    }
  };
  for (size_t row = 0; row < patch.y.count; ++row) {
    float* const to =
        picture.first +
        ((patch.y.first + row) * patch.x.axis.output + patch.x.first) * picture.pixelStride;
    copyPixels(result + row * patch.resultWidth() * patch.outputs, {patch.outputs, 1}, to,
               {picture.pixelStride, picture.channelStride}, patch.x.count, picture.channels,
               finish);
  }
}

}  // namespace tensorpress
