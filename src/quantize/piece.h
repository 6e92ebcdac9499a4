#pragma once

#include "quantize/quantize.h"

namespace tensorpress {

// A piece's codes, what they restore to, and how far that is from its weights.
class QuantizedPiece {
 public:
  // `restored` has the type `restoredType`: that of the weights, or on a fixed grid that of the
  // integer weights. It may be the same bytes as `weights`.
  QuantizedPiece(Bytes weights, Elements elements, const Usage& usage, float relativeStep,
                 MutableBytes restored, Element restoredType);

  // Appends its block; or the one that makes it from the base, if there is any.
  void code(Writer& out) const;
  void codeChange(Bytes restored, Bytes base, Writer& out) const;

  [[nodiscard]] Distortion distortion() const { return distortion_; }

 private:
  Codes codes_;
  Distortion distortion_;
  bool isNibbles_;
};

}  // namespace tensorpress
