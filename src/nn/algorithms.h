// The three ways from a staged patch to its result.
#pragma once

#include "nn/patch.h"
#include "winograd/transform.h"

namespace tensorpress {

// Weights are [outputs / 8, kh, kw, inputs, 8].
void convolveDirectly(const Patch& patch, const float* staged, const float* weights, float* result);

// Depthwise convolution, with weights as [kh, kw, channels], and pooling.
void reduceChannelwise(const Patch& patch, Operation operation, const float* staged,
                       const float* weights, float* result);

// Weights are [αy·αx, outputs / 8, inputs, 8].
void convolveWinograd(const Patch& patch, const winograd::Axis& y, const winograd::Axis& x,
                      const float* staged, const float* weights, float* scratch, float* result);
double winogradScratchSize(const Patch& patch);

// Whether each channel is on its own, so that all groups go through one patch together.
constexpr bool isChannelwise(const ConvShape& shape, size_t unit) {
  return unit == kDirect && shape.inputs == 1 && shape.outputs == 1;
}

// An axis whose kernel is 1 is not transformed.
constexpr size_t unitAlong(const ConvAxis& axis, size_t unit) {
  return unit == kDirect || axis.kernel == 1 ? 1 : unit;
}

// The patch at the top left, which is as large as any.
Patch firstPatch(const ConvShape& shape, size_t unit);

}  // namespace tensorpress
