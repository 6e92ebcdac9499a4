#include "analyse/earlier.h"

#include <cmath>
#include <cstdint>

#include "tensor/vectors.h"

namespace tensorpress {

std::vector<float> weightsOfCodes(std::vector<float> codes, float zero, double first,
                                  size_t columns, const Scales& scales) {
  const size_t rowsPerMatrix = scales.rowScales.size() / (scales.columnScales.size() / columns);
  auto place = static_cast<uint64_t>(first);
  for (float& code : codes) {
    const size_t row = place / columns;
    const size_t column = row / rowsPerMatrix * columns + place++ % columns;
    code = (code - zero) * scales.rowScales[row] * scales.columnScales[column] +
           (column < scales.offsets.size() ? scales.offsets[column] : 0);
  }
  return codes;
}

LineErrors errorsOfLines(const std::vector<float>& a, const std::vector<float>& b, size_t columns) {
  LineErrors errors{std::vector<float>(a.size() / columns), std::vector<float>(columns)};
  for (size_t r = 0, at = 0; r < errors.rows.size(); ++r) {
    for (size_t c = 0; c < columns; ++c, ++at) {
      const float square = (a[at] - b[at]) * (a[at] - b[at]);
      errors.rows[r] += square;
      errors.columns[c] += square;
    }
  }
  return errors;
}

bool hasOutlier(const std::vector<float>& errors, const std::vector<float>& expected,
                size_t length) {
  // Chance in two such sums, for the worst of many lines. Less would send unchanged weights anew.
  const double byChance = 1.2 + 12 / std::sqrt(static_cast<double>(length));
  const double limit = byChance * meanOf(errors) / meanOf(expected);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] > limit * expected[i]) return true;
  }
  return false;
}

}  // namespace tensorpress
