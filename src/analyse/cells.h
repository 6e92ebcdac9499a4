#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tensorpress {

// The sum of squares about the mean. Values count from the first, which keeps a large offset from
// rounding them away.
struct Scatter {
  double first = 0;
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    if (count++ == 0) first = value;
    sum += value - first;
    squares += (value - first) * (value - first);
  }
  [[nodiscard]] double total() const { return std::max(0.0, squares - sum * sum / count); }
};

// Calls `visit(position, cell)` for each value of a tensor of this shape. `cellShape` has 0 for the
// axes that cells do not tell apart. Along one that is longer than expected, the last cell goes on.
template <class Visit>
void forEachCell(std::span<const double> shape, std::span<const double> cellShape, Visit visit) {
  const size_t rank = shape.size();
  if (rank == 0) return visit(0, 0);
  const auto lastOf = [&](size_t axis) {
    return cellShape.size() == rank ? static_cast<size_t>(std::max(1.0, cellShape[axis])) - 1 : 0;
  };
  size_t rows = 1;
  for (const double size : shape.first(rank - 1)) rows *= static_cast<size_t>(size);
  const auto width = static_cast<size_t>(shape.back());
  const size_t lastColumn = lastOf(rank - 1);
  for (size_t row = 0, at = 0; row < rows; ++row) {
    size_t first = 0;
    size_t stride = lastColumn + 1;
    for (size_t axis = rank - 1, rest = row; axis-- > 0;) {
      const auto size = static_cast<size_t>(shape[axis]);
      first += stride * std::min(rest % size, lastOf(axis));
      stride *= lastOf(axis) + 1;
      rest /= size;
    }
    for (size_t column = 0; column < width; ++column)
      visit(at++, first + std::min(column, lastColumn));
  }
}

}  // namespace tensorpress
