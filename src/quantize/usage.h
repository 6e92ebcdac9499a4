// What the quantizer is told about a piece.
#pragma once

#include <cstdint>

#include "quantize/feedback.h"

namespace tensorpress {

// For codes that a model computes with. All pieces of a tensor get the same.
struct FixedGrid {
  float unit = 0;         // the distance between codes, once it is planned
  float largestCode = 0;  // 0 where each piece finds its own grid
  bool isOnTrellis = false;
  // Above 0, each run of so many in a row gets a coarser unit where its values need the range.
  size_t block = 0;

  // Such codes go from -8 to 7, and lie two to a byte.
  [[nodiscard]] bool isNibbles() const { return largestCode == 7; }
};

struct Usage {
  bool outputsAreColumns = false;
  size_t taps = 0;  // of a convolution kernel, if its values lie together
  // Set where a small output matters as much as a large one, as when a norm follows.
  bool outputsAreEqual = false;
  // Added to the factors' codes, so that a line that matters more gets a finer step. Empty for
  // none.
  std::span<const int8_t> rowShifts;
  std::span<const int8_t> columnShifts;
  // Above 0, it is that of the whole tensor, and the shifts alone are the factors.
  double spread = 0;
  // Taken off each row first. Empty for none.
  std::span<const float> offsets;
  Feedback feedback;
  bool mayPredict = true;
  // Set for int8 weights that may not become -128.
  bool isSymmetric = false;
  FixedGrid grid;

  [[nodiscard]] bool isFixed() const { return grid.largestCode > 0; }
};

}  // namespace tensorpress
