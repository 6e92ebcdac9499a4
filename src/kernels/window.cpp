#include "kernels/window.h"

namespace tensorpress {

WindowAxis::Taps WindowAxis::tapsAt(int64_t position) const {
  const auto tapsBefore = [&](int64_t place) {
    const int64_t distance = place - start(position);
    return std::clamp<int64_t>(dilation == 1 ? distance : (distance + dilation - 1) / dilation, 0,
                               kernel);
  };
  return {tapsBefore(0), tapsBefore(input)};
}

Shape Window::outputShape() const {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push(along(axis).output);
  return shape;
}

bool Window::isPointwise() const {
  return std::ranges::all_of(axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  });
}

Window WindowOptions::unplaced() const {
  Window window{.rank = kernel.rank()};
  const int rank = window.rank;
  if (rank < 1 || rank > kWindowAxes)
    fail(Fault::Unsupported, "a kernel must have 1 to 3 axes, not {}", {rank});
  require((strides.rank() == 0 || strides.rank() == rank) &&
              (dilations.rank() == 0 || dilations.rank() == rank) &&
              (pads.empty() || std::ssize(pads) == 2 * rank),
          "strides, dilations and pads must suit the kernel {}", kernel);
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = window.axes[kWindowAxes - rank + i];
    axis.kernel = kernel[i];
    if (strides.rank() > 0) axis.stride = strides[i];
    if (dilations.rank() > 0) axis.dilation = dilations[i];
    if (!pads.empty()) {
      const Shape sides{pads[i], pads[rank + i]};
      axis.before = sides[0];
      axis.after = sides[1];
    }
    require(
        std::min({axis.kernel, axis.stride, axis.dilation}) > 0 && axis.extent() <= kMostElements,
        "the kernel {}, its strides and its dilations must be positive, and not absurd", kernel);
  }
  return window;
}

Window WindowOptions::over(const Shape& input) const {
  Window window = unplaced();
  require(input.rank() == window.rank + 2, "the kernel {} needs an input with {} axes, not {}",
          kernel, window.rank + 2, input);
  for (int i = 0; i < window.rank; ++i) {
    WindowAxis& axis = window.axes[kWindowAxes - window.rank + i];
    axis.input = input[2 + i];
    if (autoPad != AutoPad::None) {
      const int64_t outputs = (axis.input + axis.stride - 1) / axis.stride;
      const int64_t total =
          std::max<int64_t>(0, (outputs - 1) * axis.stride + axis.extent() - axis.input);
      axis.before = autoPad == AutoPad::SameUpper ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    }
    const int64_t padded = axis.input + axis.before + axis.after;
    const int64_t room = padded - axis.extent() + (roundsUp ? axis.stride - 1 : 0);
    require(room >= 0,
            "along axis {}, the kernel's extent of {} is larger than the padded input's {}", 2 + i,
            axis.extent(), padded);
    axis.output = room / axis.stride + 1;
    // Rounding up adds no window that starts beyond the input.
    if (roundsUp && axis.start(axis.output - 1) >= axis.input) --axis.output;
  }
  return window;
}

Shape channelsLast(int rank) {
  Shape order = Shape::allAxes(rank);
  order.erase(1);
  order.push(1);
  return order;
}

size_t pixelStrideOf(const Tensor& picture) {
  for (int axis = picture.rank(); axis-- > 0;)
    if (axis != 1 && picture.size(axis) > 1) return picture.stride(axis);
  return picture.size(1);
}

Tensor withChannelsLast(const Tensor& picture) {
  auto expected = static_cast<int64_t>(static_cast<ptrdiff_t>(pixelStrideOf(picture)));
  bool suits = expected >= picture.size(1) && (picture.size(1) == 1 || picture.stride(1) == 1);
  for (int axis = picture.rank(); suits && axis-- > 0;) {
    if (axis == 1 || picture.size(axis) == 1) continue;
    suits = picture.stride(axis) == expected;
    expected *= picture.size(axis);
  }
  return suits && picture.type() == DType::Float32
             ? picture
             : picture.floats().inOrder(channelsLast(picture.rank()));
}

}  // namespace tensorpress
