// The two ways from values to codes.
#pragma once

#include "code/grid.h"
#include "quantize/feedback.h"
#include "quantize/matrix.h"

namespace tensorpress {

// On a coarse grid, 0 is so much cheaper than ±1 that it is worth a little more error.
constexpr float pullToZero(float relativeStep) {
  return std::min(0.1F, relativeStep * relativeStep / 24);
}

// Each value to the nearest code, but for a kernel's balance. `exact` is in codes.
void roundToNearest(const Matrix& exact, size_t taps, float toZero, Codes& codes);

struct Rounding {
  bool linesAreRows;
  bool keepsZeros;  // 0 gets the code 0
  bool balances;    // each place's errors add up to about 0
  float largestCode;
  float lowestCode;
  float toZero;  // off the trellis
  Feedback feedback;
};

// Line by line, on the trellis if `codes.pattern` says so.
void roundLines(const Matrix& exact, const Rounding& rounding, Codes& codes);

}  // namespace tensorpress
