// Products with 8-bit weights. The sums are exact on every processor.
#pragma once

#include "kernels/product.h"

namespace tensorpress {

// What ONNX's DynamicQuantizeLinear makes of a range.
struct ByteGrid {
  float step;
  int32_t zero;
};
ByteGrid byteGridFor(float lowest, float highest);

// How the left matrix becomes integers.
enum class Rounding : uint8_t {
  // For a graph that multiplies floats: 16 bits for each row, which is nearly exact.
  To16Bits,
  // As DynamicQuantizeLinear does. Only for plain rows.
  ToBytes,
  // The same, once each row has been divided by its largest magnitude, as `--as int8` writes it.
  ToBytesByRow,
  // It holds integers within ±255 already. The results are then int32, and are not scaled.
  None,
};

class IntegerWeights : public Weights {
 public:
  // `codes` is [depth, columns] of int8 or uint8. `zeroPoints` has one value, one for each column,
  // or is absent. `inputScales`, if present, multiply each row of the left matrix first.
  IntegerWeights(const Tensor& codes, const Tensor& zeroPoints, const Tensor& inputScales,
                 Rounding rounding, PanelPool* pool);

  void multiply(const LeftMatrix& left, const Output& out) const override;

  // With Rounding::None: the values plus `zero` will be unsigned bytes. Negative where they may not
  // be.
  void setInputZero(int32_t zero) { inputZero_ = zero; }

 private:
  friend class IntegerProduct;
  void survey();

  std::shared_ptr<Panels> panels_;
  Tensor zeroPoints_;
  Tensor inputScales_;
  Rounding rounding_;
  int32_t inputZero_ = -1;

  // For inputs of 8 bits.
  Tensor columnSums_;
  // For those of 16: the largest code with which no sum can overflow.
  float top_ = 0;
  // Whether few enough pairs of them would saturate, on a processor where that happens.
  bool rarelySaturates_ = false;
};

}  // namespace tensorpress
