// From a piece's weights to integer codes: fit the factors, take off what can be predicted, and
// round.
#pragma once

#include "code/grid.h"
#include "quantize/feedback.h"
#include "quantize/matrix.h"

namespace tensorpress {

// What is known of how a matrix is used.
struct Usage {
  bool outputsAreColumns = false;
  size_t taps = 0;  // of a convolution kernel, if its values lie together
  // Added to the factors' codes, so that a line that matters more gets a finer step. Empty for
  // none.
  std::span<const int8_t> rowShifts;
  std::span<const int8_t> columnShifts;
  // Above 0, it is that of the whole tensor, and the shifts alone are the factors.
  double spread = 0;
  Feedback feedback;
  // For codes that a model computes with: they fit 8 bits, and nothing is predicted.
  bool fitsBytes = false;
  bool avoidsTrellis = false;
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

// Factors for lines of this length with these mean squares. All are 1 unless they pay for their own
// bytes.
std::vector<uint8_t> fitFactors(std::span<const double> energies, size_t length, bool areOutputs);

// The values must be finite.
Fit fitMatrix(const Matrix& matrix, const Usage& usage);

// A prediction would fill a pruned tensor's zeros in, and on the trellis each of them costs extra.
inline bool suitsPrediction(const Matrix& matrix, const Fit& fit) {
  return fit.zeros <= matrix.size() / 256;
}
inline bool suitsTrellis(const Matrix& matrix, const Fit& fit) {
  return matrix.size() >= kFewestForTrellis && !fit.rowsFollowEachOther &&
         fit.zeros <= matrix.size() / 16;
}

// The values over their factors and the spread.
Matrix normalised(const Matrix& matrix, const Fit& fit);

// Of a typical value, whatever the outliers are.
double deviationOf(const Matrix& matrix);

// On a coarse grid, 0 is so much cheaper than ±1 that it is worth a little more error.
constexpr float pullToZero(float relativeStep) {
  return std::min(0.1F, relativeStep * relativeStep / 24);
}

// A way to round: each value to the nearest code, but for a kernel's balance. `exact` is in codes.
void roundToNearest(const Matrix& exact, size_t taps, float toZero, Codes& codes);

struct Rounding {
  bool linesAreRows;
  bool keepsZeros;  // 0 gets the code 0
  bool balances;    // each place's errors add up to about 0
  float largestCode;
  float toZero;  // off the trellis
  Feedback feedback;
};

// Another way, line by line, on the trellis if `codes.pattern` says so.
void roundLines(const Matrix& exact, const Rounding& rounding, Codes& codes);

// The error is about that of rounding to the nearest `relativeStep` times the spread.
Codes quantize(const Matrix& matrix, Element type, const Usage& usage, float relativeStep);

struct Distortion {
  double signal = 0;  // sums of squares
  double noise = 0;
  double medianStep = 0;
};

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored);

}  // namespace tensorpress
