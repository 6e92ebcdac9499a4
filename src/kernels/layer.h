// A product with fixed weights, and the cheap steps after it, which it does while its results are
// still in cache: activation(product × scale + bias + residual).
#pragma once

#include "kernels/product.h"

namespace tensorpress {

class Layer {
 public:
  virtual ~Layer() = default;

  // `residual` may be absent, or is broadcast with the result.
  Tensor run(const Tensor& input, const Tensor& residual = {});

  // Each makes one more step part of the layer. `values` has one number, or one for each channel.
  void multiplyBy(const Tensor& values);
  void add(const Tensor& values);
  // The same as a list of channels. Absent if `operand` would not be broadcast that way.
  [[nodiscard]] Tensor byChannel(const Tensor& operand) const;

  [[nodiscard]] int64_t channels() const { return channels_; }
  [[nodiscard]] int rank() const { return rank_; }

  Activation activation;

 protected:
  // `rank` is that of the results, whose channels are axis 1. It is 0 where they have any rank, and
  // their channels come last.
  Layer(int64_t channels, int rank) : channels_(channels), rank_(rank) {}

  [[nodiscard]] virtual Shape resultShape(const Shape& input) const = 0;
  virtual void compute(const Tensor& input, const Output& out) = 0;

 private:
  int64_t channels_;
  int rank_;
  Tensor scale_, bias_;
};

// Multiplies the last axis by a matrix.
class Linear : public Layer {
 public:
  Linear(std::unique_ptr<Weights> weights, int64_t depth, int64_t columns)
      : Layer(columns, 0), weights_(std::move(weights)), depth_(depth) {}
  // Of a float matrix, [depth, columns].
  Linear(const Tensor& matrix, PanelPool* pool);

 private:
  [[nodiscard]] Shape resultShape(const Shape& input) const override;
  void compute(const Tensor& input, const Output& out) override;

  std::unique_ptr<Weights> weights_;
  int64_t depth_;
};

}  // namespace tensorpress
