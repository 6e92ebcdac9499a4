#include "quantize/piece.h"

namespace tensorpress {

QuantizedPiece::QuantizedPiece(Bytes weights, Elements elements, const Usage& usage,
                               float relativeStep, MutableBytes restored, Element restoredType)
    : codes_{} {
  const Matrix matrix(weights, elements);
  matrix.subtractFromRows(usage.offsets);
  codes_ = quantize(matrix, elements.type, usage, relativeStep);
  const bool isBare = restoredType != elements.type;
  const Buffer<> scratch(isBare ? weights.size() : 0);
  const MutableBytes asWeights = isBare ? MutableBytes(scratch) : restored;
  restoreCodes(codes_, asWeights);
  distortion_ = distortionOf(matrix, codes_, asWeights);
  if (!isBare) return;
  codes_ = withoutFactors(std::move(codes_), restoredType);
  restoreCodes(codes_, restored);
}

}  // namespace tensorpress
