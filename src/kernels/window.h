// The way of a convolution's or a pool's kernel over its input.
#pragma once

#include <algorithm>

#include "tensor/tensor.h"

namespace tensorpress {

struct WindowAxis {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, dilation = 1;
  int64_t before = 0, after = 0;  // padding

  [[nodiscard]] int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // Of the first tap. It may lie in the padding.
  [[nodiscard]] int64_t start(int64_t position) const { return position * stride - before; }

  struct Taps {
    int64_t first, end;
  };
  // Those that fall inside the input.
  [[nodiscard]] Taps tapsAt(int64_t position) const;
};

// Depth, height and width. Fewer spatial axes are the last of these.
constexpr int kWindowAxes = 3;

struct Window {
  std::array<WindowAxis, kWindowAxes> axes;
  int rank = 0;

  [[nodiscard]] const WindowAxis& along(int spatialAxis) const {
    return axes[kWindowAxes - rank + spatialAxis];
  }
  [[nodiscard]] Shape outputShape() const;
  // Whether each output reads just the input at its own place.
  [[nodiscard]] bool isPointwise() const;
};

enum class AutoPad : uint8_t { None, SameUpper, SameLower };

// As ONNX's attributes. An empty list stands for the default.
struct WindowOptions {
  Shape kernel, strides, dilations;
  Integers pads;  // all that come before, then all that come after
  AutoPad autoPad = AutoPad::None;
  bool roundsUp = false;

  // Checked, but with neither an input nor an output yet.
  [[nodiscard]] Window unplaced() const;
  // `input` is [batch, channels, …].
  [[nodiscard]] Window over(const Shape& input) const;
};

// The order in memory of [batch, channels, …] with its channels last.
Shape channelsLast(int rank);

// The same values with their channels last, and each pixel as far from the next. Some channels of
// such a tensor are one too, so they are not copied.
Tensor withChannelsLast(const Tensor& picture);
size_t pixelStrideOf(const Tensor& picture);

}  // namespace tensorpress
