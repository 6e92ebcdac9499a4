// From a piece's weights to integer codes: fit the factors, then round.
#pragma once

#include "code/grid.h"
#include "quantize/matrix.h"

namespace tensorpress {

// What is known of how a matrix is used.
struct Usage {
  bool outputsAreColumns = false;
  size_t taps = 0;  // of a convolution kernel, if its values lie together
};

// What a matrix's steps are in proportion to, whatever the budget.
struct Fit {
  std::vector<uint8_t> rows;  // the factors' codes
  std::vector<uint8_t> columns;
  double spread = 0;  // the root mean square, without the factors and without outliers
  bool rowsFollowEachOther = false;
};

// Finer steps, relative to the spread, could give codes that are too large to store.
constexpr float kFinestStep = 0x1p-14F;

// The values must be finite.
Fit fitMatrix(const Matrix& matrix, Usage usage);

// On a coarse grid, 0 is so much cheaper than ±1 that it is worth a little more error.
constexpr float pullToZero(float relativeStep) { return std::min(0.1F, relativeStep * relativeStep / 24); }

// A way to round: each value to the nearest code, but for a kernel's balance.
void roundToNearest(const Matrix& matrix, Usage usage, float relativeStep, Codes& codes);

Codes quantize(const Matrix& matrix, Element type, Usage usage, float relativeStep);

struct Distortion {
  double signal = 0;  // sums of squares
  double noise = 0;
  double medianStep = 0;
};

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored);

}  // namespace tensorpress
