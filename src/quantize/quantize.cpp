#include "quantize/quantize.h"

#include "tensor/compare.h"

namespace tensorpress {
namespace {

float medianFactor(Bytes codes) {
  const Histogram counts = countBytes(codes);
  size_t code = 0;
  for (size_t seen = counts[0]; 2 * seen < codes.size();) seen += counts[++code];
  return factorOf(code);
}

}  // namespace

Codes quantize(const Matrix& matrix, Element type, Usage usage, float relativeStep) {
  Fit fit = fitMatrix(matrix, usage);
  // These bounds keep every step a normal, finite float.
  const auto step = static_cast<float>(std::clamp(fit.spread * relativeStep, 0x1p-110, 0x1p110));
  Codes codes{type,
              step,
              std::move(fit.rows),
              std::move(fit.columns),
              fit.rowsFollowEachOther,
              Buffer<int32_t>(matrix.size())};
  roundToNearest(matrix, usage, relativeStep, codes);
  return codes;
}

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored) {
  return {sumOfSquares(original.values()),
          squaredDistance(original.values(), Matrix(restored, {codes.type}).values()),
          codes.step * medianFactor(codes.rows) * medianFactor(codes.columns)};
}

}  // namespace tensorpress
