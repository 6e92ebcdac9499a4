#pragma once

#include "quantize/quantize.h"

namespace tensorpress {

// Of a matrix over the factors that `usage` gives it. Those of the columns add up over its pieces.
struct LineSizes {
  std::span<float> rowSizes;  // the mean magnitude
  std::span<float> rowPeaks;
  std::span<float> columnSizes;  // the sum of magnitudes, each over its row's size
  std::span<float> columnPeaks;
  std::span<float> columnSums;
};

void measureLines(const Matrix& matrix, const Usage& usage, const LineSizes& sizes);

}  // namespace tensorpress
