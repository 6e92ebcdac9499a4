#include "quantize/piece.h"

#include "code/change.h"
#include "code/nibbles.h"
#include "quantize/blocks.h"

namespace tensorpress {

QuantizedPiece::QuantizedPiece(Bytes weights, Elements elements, const Usage& usage,
                               float relativeStep, MutableBytes restored, Element restoredType)
    : codes_{}, isNibbles_(usage.grid.isNibbles()) {
  const Matrix matrix(weights, elements);
  matrix.subtractFromRows(usage.offsets);
  codes_ =
      quantize(matrix, usage.isFixed() ? Element::Float32 : elements.type, usage, relativeStep);
  if (!usage.isFixed()) {
    restoreCodes(codes_, restored);
    distortion_ = distortionOf(matrix, codes_, restored);
    return;
  }
  const Matrix asWeights(matrix.rows(), matrix.columns());
  restoreCodes(codes_, asBytes(asWeights.values()));
  scaleBlocks(asWeights, codes_.blockFactors, false);
  distortion_ = distortionOf(matrix, codes_, asBytes(asWeights.values()));

  codes_ = withoutFactors(std::move(codes_), restoredType);
  const Buffer<> unpacked(isNibbles_ ? matrix.size() : 0);
  const MutableBytes bytes = isNibbles_ ? MutableBytes(unpacked) : restored;
  const int32_t zero = restoredType == Element::Uint8 ? 128 : 0;
  std::ranges::transform(codes_.values, bytes.begin(), [=](int32_t code) { return code + zero; });
  if (isNibbles_) packNibbles(unpacked, restored);
}

void QuantizedPiece::code(Writer& out) const {
  if (isNibbles_) out.write(Codec::Nibbles);
  encodeCodes(codes_, out);
}

void QuantizedPiece::codeChange(Bytes restored, Bytes base, Writer& out) const {
  if (!isNibbles_ || std::ranges::equal(restored, base)) {
    encodeChange(restored, base, {codes_.type}, &codes_, out);
    return;
  }
  const size_t start = out.size();
  out.write(Codec::Nibbles);
  if (!encodeTrellisFromBase(codes_, unpackNibbles(restored), unpackNibbles(base), out))
    out.truncate(start);
}

}  // namespace tensorpress
