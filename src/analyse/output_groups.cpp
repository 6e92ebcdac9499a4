#include "analyse/output_groups.h"

#include <algorithm>
#include <cmath>

namespace tensorpress {
namespace {

// Scales this far apart are different things. Nearer ones hide at most this much of an error.
constexpr double kScaleGap = 4;
// What was concatenated lies in a stretch of its axis. Such a stretch needs only to be this far
// from the rest as a whole, and a little from its nearest index.
constexpr double kStretchGap = 2;
constexpr double kStretchEdgeGap = 1.2;
// Fewer values may look small by chance.
constexpr double kFewestInGroup = 8;
// Scores that never reach this decide nothing, however wrong their logarithms are.
constexpr float kTellingScore = 0.05F;

// The root mean square that an error is relative to.
double scaleOf(const CellStatistics& values) {
  return std::sqrt(signalOf(values.energy, values.variation) / values.count);
}

bool areProbabilities(const CellStatistics& values) {
  return values.least >= 0 && values.most <= 1;
}

// A detector's scores are mostly near 0, where its boxes are not.
bool areSparse(const CellStatistics& values) { return values.energy < 1.3 * values.variation; }

// Some indices of an axis, on one side of a possible split.
struct IndexSet {
  CellStatistics values;
  size_t count = 0;
  size_t first = SIZE_MAX;
  size_t last = 0;

  void add(const CellStatistics& own, size_t index) {
    values.add(own);
    ++count;
    first = std::min(first, index);
    last = std::max(last, index);
  }
  [[nodiscard]] bool surrounds(size_t index) const { return first < index && index < last; }
  // Whether they are neighbours. A few among many may be missing, as constants are.
  [[nodiscard]] bool isStretch() const { return count > 2 && 5 * count >= 4 * (last - first + 1); }
};

// Whether `larger` and `smaller` are different things. `upper` and `lower` are their two indices
// that are nearest to each other in scale, and `lowerIndex` is where the second lies.
bool isSplit(const IndexSet& larger, const IndexSet& smaller, const CellStatistics& upper,
             const CellStatistics& lower, size_t lowerIndex) {
  if (std::min(larger.values.count, smaller.values.count) < kFewestInGroup) return false;
  if (areProbabilities(upper) && areProbabilities(smaller.values) &&
      (smaller.values.most < kTellingScore || areSparse(upper)))
    return false;
  const double gap = scaleOf(upper) / scaleOf(lower);
  // An index within a stretch belongs to it, and only looks small by chance.
  const bool hasStretch = larger.count < smaller.count
                              ? larger.isStretch() && !larger.surrounds(lowerIndex)
                              : smaller.isStretch();
  return gap >= kScaleGap || (hasStretch && gap >= kStretchEdgeGap &&
                              scaleOf(larger.values) >= kStretchGap * scaleOf(smaller.values));
}

struct Grouping {
  std::vector<int8_t> groups;  // of each index, from the largest scale down
  int count = 1;
  double contrast = 1;  // the product of the gaps between the groups
};

// Goes through the indices from the largest scale down, and starts a group at each split. Indices
// with nothing that varies join the last group, whose scale their errors would spoil first.
Grouping groupByScale(const std::vector<CellStatistics>& indices) {
  std::vector<size_t> order;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i].variation > 0 && indices[i].count > 0) order.push_back(i);
  }
  std::ranges::sort(order, std::greater(), [&](size_t i) { return scaleOf(indices[i]); });
  std::vector<IndexSet> fromHereOn(order.size() + 1);
  for (size_t k = order.size(); k-- > 0;) {
    fromHereOn[k] = fromHereOn[k + 1];
    fromHereOn[k].add(indices[order[k]], order[k]);
  }

  Grouping grouping{std::vector<int8_t>(indices.size(), kGroupBits)};
  IndexSet current;
  for (size_t k = 0; k < order.size(); ++k) {
    const CellStatistics& own = indices[order[k]];
    if (k > 0 && grouping.count < kGroupBits &&
        isSplit(current, fromHereOn[k], indices[order[k - 1]], own, order[k])) {
      grouping.contrast *= scaleOf(indices[order[k - 1]]) / scaleOf(own);
      ++grouping.count;
      current = {};
    }
    current.add(own, order[k]);
    grouping.groups[order[k]] = static_cast<int8_t>(grouping.count - 1);
  }
  for (int8_t& group : grouping.groups)
    group = std::min(group, static_cast<int8_t>(grouping.count - 1));
  return grouping;
}

}  // namespace

void CellStatistics::add(const CellStatistics& other) {
  count += other.count;
  energy += other.energy;
  variation += other.variation;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

void groupCells(const std::vector<CellStatistics>& cells, size_t axes, OutputLayout& layout) {
  double bestContrast = 1;
  size_t stride = cells.size();
  for (size_t axis = 0; axis < axes; ++axis) {
    std::vector<CellStatistics> indices(static_cast<size_t>(std::max(1.0, layout.shape[axis])));
    stride /= indices.size();
    const auto indexOf = [&](size_t cell) { return cell / stride % indices.size(); };
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      if ((layout.cells[cell] & kIsConstant) == 0) indices[indexOf(cell)].add(cells[cell]);
    }
    const Grouping grouping = groupByScale(indices);
    if (grouping.contrast <= bestContrast) continue;
    bestContrast = grouping.contrast;
    layout.groups = grouping.count;
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const int flags = layout.cells[cell] & ~kGroupBits;
      layout.cells[cell] = static_cast<int8_t>(flags | grouping.groups[indexOf(cell)]);
    }
  }
}

}  // namespace tensorpress
