#include "tensor/shape.h"

#include <algorithm>

namespace tensorpress {

Shape::Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes)) {}

Shape::Shape(std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) push(size);
}

Shape Shape::allAxes(int rank) {
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) axes.push(axis);
  return axes;
}

int axisAmong(int64_t given, int rank) {
  require(given >= -rank && given < rank, "there is no axis {} among {}", given, rank);
  return static_cast<int>(given < 0 ? given + rank : given);
}

int Shape::axis(int64_t given) const {
  require(given >= -rank_ && given < rank_, "the shape {} has no axis {}", *this, given);
  return static_cast<int>(given < 0 ? given + rank_ : given);
}

int64_t Shape::operator[](int64_t given) const { return sizes_[axis(given)]; }

bool Shape::operator==(const Shape& other) const {
  int same = 0;
  while (same < rank_ && sizes_[same] == other.sizes_[same]) ++same;
  return same == rank_ && rank_ == other.rank_;
}

int64_t Shape::count(int from, int to) const {
  int64_t product = 1;
  bool isEmpty = false;
  // An empty tensor's other sizes count too, as loops run over them.
  for (int axis = std::max(from, 0); axis < std::min(to, rank_); ++axis) {
    isEmpty |= sizes_[axis] == 0;
    product *= std::max(1, sizes_[axis]);
    if (product > kMostElements)
      fail(Fault::Limit, "a tensor of the shape {} is too large for wasm memory", {*this});
  }
  return isEmpty ? 0 : product;
}

void Shape::set(int64_t given, int64_t size) {
  require(size >= 0, "a size can't be {}", size);
  if (size > kMostElements) fail(Fault::Limit, "a size of {} is too large for wasm memory", {size});
  sizes_[axis(given)] = static_cast<int32_t>(size);
}

void Shape::insert(int at, int64_t size) {
  if (rank_ == kMostAxes) fail(Fault::Limit, "a tensor can have at most {} axes", {kMostAxes});
  for (int axis = rank_++; axis > at; --axis) sizes_[axis] = sizes_[axis - 1];
  set(at, size);
}

void Shape::erase(int64_t given) {
  for (int at = axis(given); at + 1 < rank_; ++at) sizes_[at] = sizes_[at + 1];
  --rank_;
}

Shape Shape::with(int64_t given, int64_t size) const {
  Shape changed = *this;
  changed.set(given, size);
  return changed;
}

Shape Shape::part(int from, int to) const {
  Shape some;
  for (int axis = std::max(from, 0); axis < std::min(to, rank_); ++axis) some.push(sizes_[axis]);
  return some;
}

Shape Shape::operator+(const Shape& more) const {
  Shape joined = *this;
  for (const int32_t size : more) joined.push(size);
  return joined;
}

Shape Shape::inverse() const {
  Shape undoing = *this;
  for (int axis = 0; axis < rank_; ++axis) undoing.set(sizes_[axis], axis);
  return undoing;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape both = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1,
            "the shapes {} and {} can't be broadcast together", a, b);
    both.set(axis, a[axis] == 1 ? b[axis] : a[axis]);
  }
  return both;
}

}  // namespace tensorpress
