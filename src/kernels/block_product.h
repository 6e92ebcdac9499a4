// Products with weights of 4 or 8 bits that have a scale for each block of the depth, as
// onnxruntime's MatMulNBits has.
#pragma once

#include "kernels/product.h"

namespace tensorpress {

struct BlockFormat {
  size_t depth;
  size_t blockSize;  // a multiple of 16
  size_t bits;
  // The graph allows inputs of 8 bits. Otherwise they get 16, which is nearly exact.
  bool mayRoundToBytes;
};

class BlockWeights : public Weights {
 public:
  // `codes` is [columns, bytes] of uint8, with the first of two nibbles in the low half. `scales`
  // is [columns, blocks], and so is `zeroPoints`. Without those, the middle code stands for 0.
  BlockWeights(const BlockFormat& format, const Tensor& codes, const Tensor& scales,
               const Tensor& zeroPoints, PanelPool* pool);

  void multiply(const LeftMatrix& left, const Output& out) const override;

 private:
  friend class BlockProduct;
  BlockFormat format_;
  std::shared_ptr<Panels> codes_, scales_, zeroPoints_;
};

}  // namespace tensorpress
