#pragma once

#include "kernels/product.h"

namespace tensorpress {

// Tiles that lie `tileStride` floats apart, times one panel, of which `columns` exist.
void multiplyFloatPanel(const float* tiles, size_t tileStride, size_t rows, const void* panel,
                        size_t depth, size_t columns, const Output& out);

class FloatWeights : public Weights {
 public:
  explicit FloatWeights(std::shared_ptr<Panels> panels) : panels_(std::move(panels)) {}
  void multiply(const LeftMatrix& left, const Output& out) const override;

 private:
  std::shared_ptr<Panels> panels_;
};

// The rows along the last axis of `x`, which is made to suit if it does not.
LeftMatrix rowsOf(Tensor& x);

// NumPy's matmul, in float32.
Tensor multiplyFloats(const Tensor& a, const Tensor& b);

// The shape of that product, and a visit to each pair of matrices with its place in the result.
Shape shapeOfProduct(const Shape& a, const Shape& b);
void forEachProduct(const Tensor& a, const Tensor& b, const Tensor& result,
                    FunctionRef<void(Tensor a, const Tensor& b, const Tensor& result)> visit);

}  // namespace tensorpress
