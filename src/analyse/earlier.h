// Compares a weight with what an earlier version restores it to.
#pragma once

#include <cstddef>
#include <vector>

namespace tensorpress {

// A weight is its code, times its row's scale and its column's, plus its column's offset. A stack
// of matrices has column scales for each.
struct Scales {
  std::vector<float> rowScales;
  std::vector<float> columnScales;
  std::vector<float> offsets;  // empty for none
};

// `codes` count from `zero`, and start at value number `first` of a weight with rows of `columns`.
std::vector<float> weightsOfCodes(std::vector<float> codes, float zero, double first,
                                  size_t columns, const Scales& scales);

// Sums of squares.
struct LineErrors {
  std::vector<float> rows;
  std::vector<float> columns;
};

LineErrors errorsOfLines(const std::vector<float>& a, const std::vector<float>& b, size_t columns);

// Whether one of `errors`, each a sum over `length` values, is further above its `expected` one
// than chance explains. Only their proportions count.
bool hasOutlier(const std::vector<float>& errors, const std::vector<float>& expected,
                size_t length);

}  // namespace tensorpress
