// From a piece's weights to integer codes: fit the factors, take off what can be predicted, and
// round.
#pragma once

#include "quantize/fit.h"

namespace tensorpress {

// A prediction would fill a pruned tensor's zeros in, and on the trellis each of them costs extra.
inline bool suitsPrediction(const Matrix& matrix, const Fit& fit) {
  return fit.zeros <= matrix.size() / 256;
}
inline bool suitsTrellis(const Matrix& matrix, const Fit& fit) {
  return matrix.size() >= kFewestForTrellis && !fit.rowsFollowEachOther &&
         fit.zeros <= matrix.size() / 16;
}

// The search needs a chain this long to find a good path.
constexpr size_t kShortestChain = 16;

// The error is about that of rounding to the nearest `relativeStep` times the spread.
Codes quantize(const Matrix& matrix, Element type, const Usage& usage, float relativeStep);

// The same codes as weights of their own, of the type Int8 or Uint8. They must fit.
Codes withoutFactors(Codes codes, Element type);

struct Distortion {
  double signal = 0;  // sums of squares
  double noise = 0;
  double medianStep = 0;
};

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored);

}  // namespace tensorpress
