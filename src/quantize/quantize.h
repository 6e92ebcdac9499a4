// From a piece's weights to integer codes: fit the factors, take off what can be predicted, and round.
#pragma once

#include "code/grid.h"
#include "quantize/feedback.h"
#include "quantize/matrix.h"

namespace tensorpress {

// What is known of how a matrix is used.
struct Usage {
  bool outputsAreColumns = false;
  size_t taps = 0;  // of a convolution kernel, if its values lie together
  // Added to the factors' codes, so that a line that matters more gets a finer step. Empty for none.
  std::span<const int8_t> rowShifts;
  std::span<const int8_t> columnShifts;
};

// What a matrix's steps are in proportion to, whatever the budget.
struct Fit {
  std::vector<uint8_t> rows;  // the factors' codes
  std::vector<uint8_t> columns;
  double spread = 0;  // the root mean square, without the factors and without outliers
  bool rowsFollowEachOther = false;
  size_t zeros = 0;
};

// Finer steps, relative to the spread, could give codes that are too large to store.
constexpr float kFinestStep = 0x1p-14F;

// The values must be finite.
Fit fitMatrix(const Matrix& matrix, Usage usage);

// A prediction would fill a pruned tensor's zeros in, and on the trellis each of them costs extra.
inline bool suitsPrediction(const Matrix& matrix, const Fit& fit) { return fit.zeros <= matrix.size() / 256; }
inline bool suitsTrellis(const Matrix& matrix, const Fit& fit) {
  return matrix.size() >= kFewestForTrellis && !fit.rowsFollowEachOther && fit.zeros <= matrix.size() / 16;
}

// The values over their factors and the spread.
Matrix normalised(const Matrix& matrix, const Fit& fit);

// Of a typical value, whatever the outliers are.
double deviationOf(const Matrix& matrix);

// On a coarse grid, 0 is so much cheaper than ±1 that it is worth a little more error.
constexpr float pullToZero(float relativeStep) { return std::min(0.1F, relativeStep * relativeStep / 24); }

// A way to round: each value to the nearest code, but for a kernel's balance. `exact` is in codes.
void roundToNearest(const Matrix& exact, size_t taps, float toZero, Codes& codes);

// What feedback passes on.
struct Errors {
  const Feedback* feedback = nullptr;  // it starts anew after its last input
  std::span<float> values;             // for each of its inputs, the errors of all outputs
  size_t firstInput = 0;               // of this piece
};

// Another way, along the trellis that `codes.pattern` names. It uses `exact` up. If `keepsZeros`, 0 gets the code 0.
void roundOnTrellis(const Matrix& exact, bool keepsZeros, const Errors& errors, Codes& codes);

// The error is about that of rounding to the nearest `relativeStep` times the spread.
Codes quantize(const Matrix& matrix, Element type, Usage usage, float relativeStep);

struct Distortion {
  double signal = 0;  // sums of squares
  double noise = 0;
  double medianStep = 0;
};

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored);

}  // namespace tensorpress
