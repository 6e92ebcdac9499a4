#include "kernels/layer.h"

#include "kernels/elementwise.h"
#include "kernels/float_product.h"

namespace tensorpress {

Tensor Layer::run(const Tensor& input, const Tensor& residual) {
  const Shape shape = resultShape(input.shape());
  const Shape order = rank_ > 0 ? channelsLast(rank_) : Shape::allAxes(shape.rank());
  Tensor result(DType::Float32, shape, order);
  const bool takesAll = !residual || residual.shape() == shape;
  const Tensor addend = residual && takesAll ? residual.floats().inOrder(order) : Tensor();
  if (result.count() > 0) {
    compute(input, {result.data(), static_cast<size_t>(channels_), scale_.data(), bias_.data(),
                    addend.data(), takesAll ? activation : Activation()});
  }
  if (takesAll) return result;
  return apply(activation, std::move(result) + residual);
}

void Layer::multiplyBy(const Tensor& values) {
  const Tensor all =
      values.floats().reshaped({values.count()}).broadcastTo({channels_}).contiguous();
  scale_ = scale_ ? scale_ * all : all;
  if (bias_) bias_ = bias_ * all;
}

void Layer::add(const Tensor& values) {
  const Tensor all =
      values.floats().reshaped({values.count()}).broadcastTo({channels_}).contiguous();
  bias_ = bias_ ? bias_ + all : all;
}

Tensor Layer::byChannel(const Tensor& operand) const {
  if (!operand || operand.type() != DType::Float32 || operand.rank() > std::max(rank_, 1))
    return {};
  const int axis = rank_ > 0 ? 1 - rank_ : -1;
  const bool suits =
      operand.count() == 1 ||
      (operand.rank() >= -axis && operand.size(axis) == channels_ && operand.count() == channels_);
  return suits ? operand.reshaped({operand.count()}) : Tensor();
}

Linear::Linear(const Tensor& matrix, PanelPool* pool)
    : Linear(std::make_unique<FloatWeights>(panelsOf(matrix.floats(), pool)), matrix.size(0),
             matrix.size(1)) {}

Shape Linear::resultShape(const Shape& input) const {
  return shapeOfProduct(input, {depth_, channels()});
}

void Linear::compute(const Tensor& input, const Output& out) {
  Tensor rows = input;
  weights_->multiply(rowsOf(rows), out);
}

}  // namespace tensorpress
