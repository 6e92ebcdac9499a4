#include <limits>

#include "nn/algorithms.h"
#include "nn/gemm.h"
#include "winograd/pack.h"

namespace tensorpress {
namespace {

// `count` channels from `first`, of picture `item` in a batch of pictures with `channels`.
template <class Float>
Picture<Float> pictureOf(Float* batch, bool channelsLast, size_t item, size_t pixels,
                         size_t channels, size_t first, size_t count) {
  const size_t channelStride = channelsLast ? 1 : pixels;
  return {batch + item * pixels * channels + first * channelStride, count,
          channelsLast ? channels : 1, channelStride};
}

void packDirect(const ConvShape& shape, const float* weights, float* packed) {
  const size_t taps = shape.y.kernel * shape.x.kernel;
  for (size_t panel = 0; panel < shape.outputs; panel += kPanelColumns) {
    for (size_t tap = 0; tap < taps; ++tap) {
      for (size_t input = 0; input < shape.inputs; ++input) {
        for (size_t output = panel; output < panel + kPanelColumns; ++output) {
          *packed++ =
              output < shape.outputs ? weights[(output * shape.inputs + input) * taps + tap] : 0;
        }
      }
    }
  }
}

}  // namespace

void packConv(const ConvShape& shape, size_t unit, const float* weights, float* packed) {
  const size_t taps = shape.y.kernel * shape.x.kernel;
  const auto size = static_cast<size_t>(packedSize(shape, unit));
  if (isChannelwise(shape, unit)) {
    for (size_t i = 0; i < size; ++i)
      packed[i] = i < taps * shape.groups ? weights[i % shape.groups * taps + i / shape.groups] : 0;
    return;
  }
  for (size_t group = 0; group < shape.groups; ++group) {
    if (unit == kDirect) {
      packDirect(shape, weights, packed);
    } else {
      const auto along = [&](const ConvAxis& axis) {
        return winograd::Axis(unitAlong(axis, unit), axis.kernel).matrices;
      };
      winograd::packWeights(along(shape.y), along(shape.x),
                            {shape.outputs, shape.inputs, kPanelColumns, 1, false}, weights,
                            packed);
    }
    weights += taps * shape.inputs * shape.outputs;
    packed += size / shape.groups;
  }
}

void runConv(const ConvShape& shape, size_t unit, const ConvBuffers& buffers) {
  const Patch largest = firstPatch(shape, unit);
  float* const staged = buffers.scratch;
  float* const result = staged + static_cast<size_t>(largest.stagedSize());
  float* const scratch = result + static_cast<size_t>(largest.resultSize());
  const bool channelwise = isChannelwise(shape, unit);
  const size_t groups = channelwise ? 1 : shape.groups;
  const size_t outputs = channelwise ? shape.groups : shape.outputs;
  const float padding =
      shape.operation == Operation::Max ? -std::numeric_limits<float>::infinity() : 0;
  const bool transforms = unit != kDirect;
  const winograd::Axis alongY(largest.y.unit, transforms ? shape.y.kernel : 1);
  const winograd::Axis alongX(largest.x.unit, transforms ? shape.x.kernel : 1);

  for (size_t job = 0; job < shape.batch * groups; ++job) {
    const size_t group = job % groups;
    const bool last = shape.channelsLast != 0;
    const auto in = pictureOf(buffers.input, last, job / groups, shape.y.input * shape.x.input,
                              shape.groups * shape.inputs, group * shape.inputs, largest.inputs);
    const auto out = pictureOf(buffers.output, last, job / groups, shape.y.output * shape.x.output,
                               shape.groups * shape.outputs, group * outputs, outputs);
    const float* const weights =
        buffers.packed + group * static_cast<size_t>(packedSize(shape, unit) / shape.groups);
    const float* const bias = buffers.bias != nullptr ? buffers.bias + group * outputs : nullptr;
    for (size_t y = 0; y < shape.y.output; y += largest.y.count) {
      for (size_t x = 0; x < shape.x.output; x += largest.x.count) {
        const Patch patch{{shape.y, largest.y.unit, y, largest.y.count},
                          {shape.x, largest.x.unit, x, largest.x.count},
                          largest.inputs,
                          largest.outputs};
        stageInput(in, patch, padding, staged);
        if (transforms) {
          convolveWinograd(patch, alongY, alongX, staged, weights, scratch, result);
        } else if (channelwise) {
          reduceChannelwise(patch, shape.operation, staged, weights, result);
        } else {
          convolveDirectly(patch, staged, weights, result);
        }
        storeResult(result, patch, bias, shape.activation, out);
      }
    }
  }
}

}  // namespace tensorpress
