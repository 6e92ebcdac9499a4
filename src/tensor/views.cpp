// The functions of Tensor that only change its shape and its strides.
#include "tensor/tensor.h"

namespace tensorpress {

Tensor Tensor::permuted(const Shape& axes) const {
  Tensor view = *this;
  unsigned seen = 0;
  require(axes.rank() == rank(), "{} is no order of the axes of {}", axes, shape_);
  for (int place = 0; place < rank(); ++place) {
    const int axis = shape_.axis(axes[place]);
    require((seen >> axis & 1) == 0, "{} is no order of the axes of {}", axes, shape_);
    seen |= 1U << axis;
    view.shape_.set(place, shape_[axis]);
    view.strides_[place] = strides_[axis];
  }
  return view;
}

Tensor Tensor::swapped(int64_t a, int64_t b) const {
  return permuted(Shape::allAxes(rank()).with(a, shape_.axis(b)).with(b, shape_.axis(a)));
}

Tensor Tensor::moved(int64_t from, int64_t to) const {
  Shape axes = Shape::allAxes(rank());
  axes.erase(from);
  axes.insert(shape_.axis(to), shape_.axis(from));
  return permuted(axes);
}

Tensor Tensor::sliced(int64_t axis, int64_t start, int64_t count, int64_t step) const {
  const int along = shape_.axis(axis);
  Tensor view = *this;
  view.shape_.set(along, count);
  if (count == 0) return view;
  const int64_t size = shape_[along];
  if (count == 1) step = 1;
  const auto isInside = [size](int64_t index) { return index >= 0 && index < size; };
  require(isInside(start) && step >= -size && step <= size && isInside(start + (count - 1) * step),
          "{} positions from {} on lie outside axis {} of {}", count, start, along, shape_);
  if (this->count() == 0) return view;
  view.data_ += start * strides_[along] * static_cast<int64_t>(itemSize(type_));
  view.strides_[along] = static_cast<int32_t>(strides_[along] * step);
  return view;
}

Tensor Tensor::at(int64_t axis, int64_t index) const {
  Tensor view = sliced(axis, index, 1);
  for (int later = shape_.axis(axis) + 1; later < rank(); ++later)
    view.strides_[later - 1] = strides_[later];
  view.shape_.erase(axis);
  return view;
}

Tensor Tensor::unsqueezed(int64_t axis) const {
  const int at = axisAmong(axis, rank() + 1);
  Tensor view = *this;
  view.shape_.insert(at, 1);
  for (int later = at; later < rank(); ++later) view.strides_[later + 1] = strides_[later];
  view.strides_[at] = 1;
  return view;
}

Tensor Tensor::broadcastTo(const Shape& shape) const {
  Tensor view = *this;
  view.shape_ = shape;
  const int added = shape.rank() - rank();
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    const int32_t own = axis < added ? 1 : shape_.begin()[axis - added];
    fits = own == 1 || own == shape.begin()[axis];
    view.strides_[axis] = own == 1 ? 0 : strides_[axis - added];
  }
  require(fits, "the shape {} can't be broadcast to {}", shape_, shape);
  static_cast<void>(view.count());
  return view;
}

Tensor Tensor::diagonal(int a, int b) const {
  require(size(a) == size(b), "axes {} and {} of {} differ", a, b, shape_);
  if (count() == 0) return {type_, shape_.part(0, b) + shape_.part(b + 1)};
  Tensor view = at(b, 0);
  if (size(a) > 1) view.strides_[a] += strides_[b];
  return view;
}

Tensor Tensor::reinterpreted(DType type) const {
  require(itemSize(type) == itemSize(type_), "{} can't be read as {}", nameOf(type_), nameOf(type));
  Tensor view = *this;
  view.type_ = type;
  return view;
}

Tensor Tensor::grown(int axis, int64_t size) const {
  Tensor view = *this;
  view.shape_.set(axis, size);
  return view;
}

Tensor Tensor::reshaped(const Shape& shape) const {
  require(shape.count() == count(), "the shape {} can't become {}", shape_, shape);
  if (count() == 0) return {type_, shape};
  Tensor view = *this;
  view.shape_ = shape;
  // From the innermost axis out, the new axes divide runs of old axes that follow each other
  // evenly.
  int next = rank() - 1;
  int64_t left = 1;  // of the current run
  int64_t stride = 1;
  for (int axis = shape.rank(); axis-- > 0;) {
    const int64_t size = shape[axis];
    for (; left % size != 0; left *= shape_[next--]) {
      if (left == 1) stride = strides_[next];
      if (shape_[next] > 1 && strides_[next] != stride * left) return contiguous().reshaped(shape);
    }
    view.strides_[axis] = size == 1 ? 1 : static_cast<int32_t>(stride);
    stride *= size;
    left /= size;
  }
  return view;
}

}  // namespace tensorpress
