#pragma once

#include "tensor/tensor.h"

namespace tensorpress {

// A position of the input, and its share in an output.
struct Sample {
  uint32_t position;
  float weight;
};

// Resamples one axis. `samples` has as many for each of the `length` outputs.
Tensor interpolate(const Tensor& x, int axis, int64_t length, std::span<const Sample> samples);

}  // namespace tensorpress
