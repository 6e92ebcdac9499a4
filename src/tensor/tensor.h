// A type, a shape and strides into shared storage. Transposing, slicing and broadcasting give
// views, and copy nothing. That is also how a convolution's result is [batch, channels, height,
// width] to the graph while it lies with its channels last.
#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"
#include "tensor/storage.h"

namespace tensorpress {

class Tensor {
 public:
  // Stands for an optional input that is absent.
  Tensor() = default;
  // Contiguous, and not zeroed.
  Tensor(DType type, const Shape& shape);
  // `order` lists the axes as they lie in memory, from the outermost in.
  Tensor(DType type, const Shape& shape, const Shape& order);

  // Contiguous, over the start of `storage`, which must be large enough.
  Tensor(Storage storage, DType type, const Shape& shape);

  static Tensor zeros(DType type, const Shape& shape);
  static Tensor scalar(double value, DType type = DType::Float32);
  static Tensor vector(std::span<const int64_t> values);
  static Tensor vector(std::span<const float> values);

  explicit operator bool() const { return static_cast<bool>(storage_); }
  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return shape_.rank(); }
  [[nodiscard]] int64_t size(int64_t axis) const { return shape_[axis]; }
  [[nodiscard]] int64_t count() const { return shape_.count(); }
  [[nodiscard]] size_t bytes() const { return count() * itemSize(type_); }
  // In elements.
  [[nodiscard]] ptrdiff_t stride(int64_t axis) const { return strides_[shape_.axis(axis)]; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  template <class T = float>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(data_);
  }

  // The axes from the outermost in memory to the innermost.
  [[nodiscard]] Shape order() const;
  [[nodiscard]] bool isContiguous() const;
  // Contiguous in some order of its axes.
  [[nodiscard]] bool isDense() const;
  // Whether a result may be written over it.
  [[nodiscard]] bool isReusable() const { return !storage_.isShared() && isDense(); }
  [[nodiscard]] bool liesAs(const Tensor& other) const;

  // Views. Axis i of the result is axis `axes[i]` of this.
  [[nodiscard]] Tensor permuted(const Shape& axes) const;
  [[nodiscard]] Tensor swapped(int64_t a, int64_t b) const;
  [[nodiscard]] Tensor moved(int64_t from, int64_t to) const;
  [[nodiscard]] Tensor sliced(int64_t axis, int64_t start, int64_t count, int64_t step = 1) const;
  // Without that axis.
  [[nodiscard]] Tensor at(int64_t axis, int64_t index) const;
  [[nodiscard]] Tensor unsqueezed(int64_t axis) const;
  [[nodiscard]] Tensor broadcastTo(const Shape& shape) const;
  // Where axes `a` and `b` have the same index. The later of the two is gone.
  [[nodiscard]] Tensor diagonal(int a, int b) const;
  // The same bits. The type must be as wide.
  [[nodiscard]] Tensor reinterpreted(DType type) const;
  // With more positions along an axis, which the storage must have room for.
  [[nodiscard]] Tensor grown(int axis, int64_t size) const;

  // These are views where they can be, and else copies.
  [[nodiscard]] Tensor reshaped(const Shape& shape) const;
  [[nodiscard]] Tensor contiguous() const;
  [[nodiscard]] Tensor dense() const;
  [[nodiscard]] Tensor inOrder(const Shape& order) const;
  [[nodiscard]] Tensor as(DType type) const;
  [[nodiscard]] Tensor floats() const { return as(DType::Float32); }

  [[nodiscard]] Tensor copy() const;
  // Writes through this view. `source` is cast and broadcast.
  void assign(const Tensor& source) const;

  [[nodiscard]] Integers integers() const;
  // Of a tensor with one element.
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] double number() const;

 private:
  void layOut(const Shape& order);
  [[nodiscard]] bool isContiguousIn(const Shape& order) const;
  [[nodiscard]] Tensor sole(DType type) const;

  Storage storage_;
  uint8_t* data_ = nullptr;
  DType type_ = DType::Float32;
  Shape shape_;
  std::array<int32_t, kMostAxes> strides_{};
};

std::string_view nameOf(DType type);

}  // namespace tensorpress
