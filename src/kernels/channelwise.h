// Depthwise convolution and pooling, in which each channel is on its own.
#pragma once

#include "kernels/product.h"

namespace tensorpress {

// Inputs and results are [batch, channels, …], and lie with their channels last.

// `weights` is [taps, channels].
void convolveDepthwise(const Tensor& input, const Window& window, const Tensor& weights,
                       const Output& out);

// Padding and NaN never win the maximum.
enum class Pooling : uint8_t { Max, Mean, MeanWithPadding, Sum };

Tensor pool(const Tensor& input, const WindowOptions& options, Pooling pooling);

}  // namespace tensorpress
