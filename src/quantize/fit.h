// Chooses a factor for each row and column, from the sizes of their values.
#pragma once

#include "code/grid.h"
#include "quantize/matrix.h"
#include "quantize/usage.h"

namespace tensorpress {

// Finer steps, relative to the spread, could give codes that are too large to store.
constexpr float kFinestStep = 0x1p-14F;

// What a matrix's steps are in proportion to, whatever the budget.
struct Fit {
  std::vector<uint8_t> rows;  // the factors' codes
  std::vector<uint8_t> columns;
  double spread = 0;  // the root mean square, without the factors and without outliers
  bool rowsFollowEachOther = false;
  size_t zeros = 0;
};

// The values must be finite.
Fit fitMatrix(const Matrix& matrix, Element type, const Usage& usage);

// The values over their factors and the spread.
Matrix normalised(const Matrix& matrix, const Fit& fit);

// Of magnitudes. A tensor's are those of its pieces: the rows' are joined, and the columns' merged.
struct LineSizes {
  std::vector<float> rowSizes;     // the mean
  std::vector<float> columnSizes;  // the sum, each over its row's size
  std::vector<float> columnSums;   // of the values themselves
  std::vector<float> rowPeaks;     // the largest, each over its column's mean size
  std::vector<float> columnPeaks;  // the largest, each over its row's size
};

LineSizes measureLines(const Matrix& matrix, bool clipsOutliers);

struct LineShifts {
  std::vector<int8_t> rows;
  std::vector<int8_t> columns;
};

// Factors for a whole tensor, by the rule that `fitMatrix` has for a piece. A stack of matrices has
// the columns of one after those of the other.
LineShifts fitTensor(const LineSizes& sizes, size_t matrices, const Usage& usage);

}  // namespace tensorpress
