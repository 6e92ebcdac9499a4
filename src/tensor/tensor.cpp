// Making, converting and reading tensors. views.cpp has the rest.
#include "tensor/tensor.h"

#include "tensor/cast.h"
#include "tensor/copy.h"

namespace tensorpress {

Tensor::Tensor(DType type, const Shape& shape)
    : Tensor(type, shape, Shape::allAxes(shape.rank())) {}

Tensor::Tensor(DType type, const Shape& shape, const Shape& order)
    : storage_(static_cast<uint64_t>(shape.count()) * itemSize(type)),
      data_(storage_.data()),
      type_(type),
      shape_(shape) {
  layOut(order);
}

Tensor::Tensor(Storage storage, DType type, const Shape& shape)
    : storage_(std::move(storage)), data_(storage_.data()), type_(type), shape_(shape) {
  layOut(Shape::allAxes(rank()));
}

void Tensor::layOut(const Shape& order) {
  int32_t stride = 1;
  for (int place = rank(); place-- > 0;) {
    const int32_t axis = order.begin()[place];
    strides_[axis] = stride;
    stride *= std::max(1, shape_.begin()[axis]);
  }
}

Tensor Tensor::zeros(DType type, const Shape& shape) {
  Tensor tensor(type, shape);
  std::memset(tensor.data_, 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::scalar(double value, DType type) {
  Tensor tensor(type, {});
  cast(DType::Float64, &value, type, tensor.data_, 1);
  return tensor;
}

Tensor Tensor::vector(std::span<const int64_t> values) {
  Tensor tensor(DType::Int64, {std::ssize(values)});
  copyBytes(asBytes(values), tensor.data_);
  return tensor;
}

Tensor Tensor::vector(std::span<const float> values) {
  Tensor tensor(DType::Float32, {std::ssize(values)});
  copyBytes(asBytes(values), tensor.data_);
  return tensor;
}

Shape Tensor::order() const {
  // An axis of one position, or one that repeats, has no place of its own: it stays behind the axis
  // before it.
  std::array<int64_t, kMostAxes> axes{};
  std::array<int32_t, kMostAxes> distances{};
  int32_t distance = INT32_MAX;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_.begin()[axis] > 1 && strides_[axis] != 0) distance = std::abs(strides_[axis]);
    int place = axis;
    for (; place > 0 && distances[place - 1] < distance; --place) {
      axes[place] = axes[place - 1];
      distances[place] = distances[place - 1];
    }
    axes[place] = axis;
    distances[place] = distance;
  }
  return Shape(std::span(axes).first(rank()));
}

bool Tensor::isContiguousIn(const Shape& order) const {
  int64_t expected = 1;
  for (int place = rank(); place-- > 0;) {
    const int32_t axis = order.begin()[place];
    const int32_t size = shape_.begin()[axis];
    if (size != 1 && strides_[axis] != expected) return count() == 0;
    expected *= size;
  }
  return true;
}

bool Tensor::isContiguous() const {
  static const Shape kAllAxes = Shape::allAxes(kMostAxes);
  return isContiguousIn(kAllAxes);
}

bool Tensor::isDense() const { return isContiguous() || isContiguousIn(order()); }

bool Tensor::liesAs(const Tensor& other) const {
  bool isSame = shape_ == other.shape_;
  for (int axis = 0; isSame && axis < rank(); ++axis)
    isSame = shape_.begin()[axis] == 1 || strides_[axis] == other.strides_[axis];
  return isSame;
}

Tensor Tensor::inOrder(const Shape& order) const {
  if (isContiguousIn(order)) return *this;
  Tensor result(type_, shape_, order);
  copyElements(*this, result);
  return result;
}

Tensor Tensor::contiguous() const {
  return isContiguous() ? *this : inOrder(Shape::allAxes(rank()));
}
Tensor Tensor::dense() const { return isContiguous() ? *this : inOrder(order()); }

Tensor Tensor::copy() const {
  Tensor result(type_, shape_, order());
  copyElements(*this, result);
  return result;
}

Tensor Tensor::as(DType type) const {
  if (type == type_) return *this;
  const Tensor source = dense();
  Tensor result(type, shape_, source.order());
  cast(type_, source.data_, type, result.data_, count());
  return result;
}

void Tensor::assign(const Tensor& source) const {
  copyElements(source.as(type_).broadcastTo(shape_), *this);
}

Integers Tensor::integers() const {
  const Tensor values = as(DType::Int64).contiguous();
  return {values.data<int64_t>(), values.data<int64_t>() + count()};
}

Tensor Tensor::sole(DType type) const {
  require(count() == 1, "one value is needed, not a tensor of the shape {}", shape_);
  return as(type);
}

int64_t Tensor::integer() const { return *sole(DType::Int64).data<int64_t>(); }
double Tensor::number() const { return *sole(DType::Float64).data<double>(); }

std::string_view nameOf(DType type) {
  constexpr std::array kNames{"bool",     "int8",    "int16",  "int32",  "int64",
                              "uint8",    "uint16",  "uint32", "uint64", "float16",
                              "bfloat16", "float32", "float64"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace tensorpress
