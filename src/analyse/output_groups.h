// Splits an output into groups of one scale, such as a detector's boxes in pixels and its scores.
// Each group gets an error of its own, as large values would otherwise hide the errors of small
// ones.
#pragma once

#include <limits>

#include "analyse/outputs.h"

namespace tensorpress {

// The values that one cell of an output took, or that all cells at one index of an axis did.
struct CellStatistics {
  double count = 0;      // without zeros, which are what a mask or a threshold leaves
  double energy = 0;     // the sum of squares
  double variation = 0;  // the same about the cells' means
  float least = std::numeric_limits<float>::infinity();
  float most = -std::numeric_limits<float>::infinity();

  void add(const CellStatistics& other);
};

// Sets the group of each of the layout's cells, along whichever of the first `axes` axes shows the
// largest differences in scale.
void groupCells(const std::vector<CellStatistics>& cells, size_t axes, OutputLayout& layout);

}  // namespace tensorpress
