#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "analyse/cells.h"
#include "analyse/outputs.h"

namespace tensorpress {
namespace {

// Memory against detail: past this, the longest axis counts as one place.
constexpr double kMostCells = 1 << 21;
// Scales this far apart are different things. Nearer ones hide at most this much of an error.
constexpr double kScaleGap = 4;
// What was concatenated lies in runs along its axis. Such a run needs only to be this far from the
// rest as a whole, and a little from its nearest index.
constexpr double kRunGap = 2;
constexpr double kRunEdgeGap = 1.2;
// Fewer values may look small by chance.
constexpr double kFewestInGroup = 8;
// Scores that never reach this decide nothing, however wrong their logarithms are.
constexpr float kTellingScore = 0.05F;

bool isChance(float value) { return value >= 0 && value <= 1; }

// Of a cell, or of all cells at one index of an axis.
struct Tally {
  double count = 0;  // zeros are left out: they are what a mask or a threshold leaves
  double energy = 0;
  double variation = 0;
  float least = std::numeric_limits<float>::infinity();
  float most = -std::numeric_limits<float>::infinity();

  void add(const Tally& other) {
    count += other.count;
    energy += other.energy;
    variation += other.variation;
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  [[nodiscard]] double scale() const { return std::sqrt(signalOf(energy, variation) / count); }
  [[nodiscard]] bool isScore() const { return least >= 0 && most <= 1; }
  // A detector's scores are mostly near 0, where its boxes are not.
  [[nodiscard]] bool isSparse() const { return energy < 1.3 * variation; }
};

std::vector<double> cellShapeOf(const std::vector<double>& shapes, size_t runs) {
  const size_t rank = shapes.size() / runs;
  std::vector<double> shape(shapes.begin(), shapes.begin() + static_cast<std::ptrdiff_t>(rank));
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i] != shape[i % rank]) shape[i % rank] = 0;
  }
  for (;; *std::ranges::max_element(shape) = 0) {
    double cells = 1;
    for (const double size : shape) cells *= std::max(1.0, size);
    if (cells <= kMostCells) return shape;
  }
}

// Masks lie beyond a gap of three octaves above the other values, or far beyond all that was seen.
float edgeOfValues(std::span<const float> values) {
  std::array<size_t, 256> counts{};
  for (const float value : values) ++counts[std::bit_cast<uint32_t>(value) >> 23 & 255];
  const size_t enough = std::max<size_t>(4, (values.size() - counts[0]) / 1000);
  // An edge below 16 would take ordinary values for masks.
  constexpr size_t kLowestEdge = 127 + 4;
  for (size_t octave = 1, below = 0; octave < 252; below += counts[octave++]) {
    if (octave + 2 < kLowestEdge || below < enough) continue;
    if (counts[octave] + counts[octave + 1] + counts[octave + 2] == 0)
      return std::bit_cast<float>(static_cast<uint32_t>(octave + 3) << 23);
  }
  return std::numeric_limits<float>::max();
}

// Chances that reach from a sure no to a sure yes, as in a map of where text is. Their ones are no
// offset, and their zeros are what the smallest round to.
bool spansAllChances(std::span<const float> values) {
  const auto isSureNo = [](float value) { return value > 0 && value < 1e-6F; };
  const auto isSureYes = [](float value) { return value > 0.99F; };
  return std::ranges::all_of(values, isChance) && std::ranges::any_of(values, isSureNo) &&
         std::ranges::any_of(values, isSureYes);
}

// Some indices of an axis.
struct Side {
  Tally tally;
  size_t count = 0;
  size_t first = SIZE_MAX;
  size_t last = 0;

  void add(const Tally& own, size_t index) {
    tally.add(own);
    ++count;
    first = std::min(first, index);
    last = std::max(last, index);
  }
  // A few among many may be missing, as constants are.
  [[nodiscard]] bool isRun() const { return count > 2 && 5 * count >= 4 * (last - first + 1); }
};

// `upper` and `next` are the two indices that are nearest to each other in scale.
bool isApart(const Tally& upper, const Tally& next, const Side& above, const Side& below) {
  if (std::min(above.tally.count, below.tally.count) < kFewestInGroup) return false;
  if (upper.isScore() && below.tally.isScore() &&
      (below.tally.most < kTellingScore || upper.isSparse()))
    return false;
  const double gap = upper.scale() / next.scale();
  const bool hasRun = above.count < below.count ? above.isRun() : below.isRun();
  return gap >= kScaleGap ||
         (hasRun && gap >= kRunEdgeGap && above.tally.scale() >= kRunGap * below.tally.scale());
}

struct Grouping {
  std::vector<int8_t> groups;  // of each index, from the largest scale down
  int count = 1;
  double contrast = 1;
};

// Indices with nothing that varies join the last group, whose scale their errors would spoil first.
Grouping groupByScale(const std::vector<Tally>& indices) {
  std::vector<size_t> order;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i].variation > 0 && indices[i].count > 0) order.push_back(i);
  }
  std::ranges::sort(order, std::greater(), [&](size_t i) { return indices[i].scale(); });
  std::vector<Side> below(order.size() + 1);
  for (size_t k = order.size(); k-- > 0;)
    (below[k] = below[k + 1]).add(indices[order[k]], order[k]);

  Grouping grouping{std::vector<int8_t>(indices.size(), kGroupBits)};
  Side above;
  for (size_t k = 0; k < order.size(); ++k) {
    const Tally& own = indices[order[k]];
    if (k > 0 && grouping.count < kGroupBits &&
        isApart(indices[order[k - 1]], own, above, below[k])) {
      grouping.contrast *= indices[order[k - 1]].scale() / own.scale();
      ++grouping.count;
      above = {};
    }
    above.add(own, order[k]);
    grouping.groups[order[k]] = static_cast<int8_t>(grouping.count - 1);
  }
  for (int8_t& group : grouping.groups)
    group = std::min(group, static_cast<int8_t>(grouping.count - 1));
  return grouping;
}

// Along the axis where the scales differ most.
void groupCells(const std::vector<Tally>& cells, size_t axes, OutputLayout& layout) {
  double bestContrast = 1;
  size_t stride = cells.size();
  for (size_t axis = 0; axis < axes; ++axis) {
    std::vector<Tally> indices(static_cast<size_t>(std::max(1.0, layout.shape[axis])));
    stride /= indices.size();
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      if ((layout.cells[cell] & kIsConstant) == 0)
        indices[cell / stride % indices.size()].add(cells[cell]);
    }
    const Grouping grouping = groupByScale(indices);
    if (grouping.contrast <= bestContrast) continue;
    bestContrast = grouping.contrast;
    layout.groups = grouping.count;
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      layout.cells[cell] = static_cast<int8_t>((layout.cells[cell] & ~kGroupBits) |
                                               grouping.groups[cell / stride % indices.size()]);
    }
  }
}

class Learner {
 public:
  Learner(std::span<const float> values, const std::vector<double>& shapes, size_t runs)
      : values_(values),
        shapes_(shapes),
        runs_(runs),
        spansAllChances_(spansAllChances(values)),
        layout_{cellShapeOf(shapes, runs)} {
    size_t count = 1;
    for (const double size : layout_.shape) count *= static_cast<size_t>(std::max(1.0, size));
    layout_.means.resize(count);
    layout_.cells.resize(count);
    // Large positive values are more often meant.
    layout_.lowest = -edgeOfValues(values);
    layout_.highest = std::max(1024.F, -layout_.lowest);
  }

  OutputLayout learn(bool areScores) && {
    std::vector<Tally> ranges(layout_.cells.size());
    forEachValue([&](float value, size_t cell) {
      ranges[cell].add({.count = 1, .least = value, .most = value});
    });
    findHiddenMasks(ranges);
    findOffsets(ranges);
    std::vector<Tally> cells = tallyCells();
    if (!spansAllChances_) discountSharedOffsets(cells);
    // Rows that add up to 1 have one scale, however sure some of them are.
    if (!areScores || !std::ranges::all_of(values_, isChance))
      groupCells(cells, layout_.shape.size() - (areScores ? 1 : 0), layout_);
    if (spansAllChances_) {
      for (int8_t& flags : layout_.cells) flags |= kCountsZeros;
    }
    return std::move(layout_);
  }

 private:
  template <class Visit>
  void forEachValue(Visit visit) const {
    const size_t rank = layout_.shape.size();
    for (size_t run = 0, start = 0; run < runs_; ++run) {
      size_t count = 0;
      forEachCell(std::span(shapes_).subspan(run * rank, rank), layout_.shape,
                  [&](size_t at, size_t cell) { visit(values_[start + at], cell), ++count; });
      start += count;
    }
  }

  [[nodiscard]] bool isFar(float value) const {
    return value < layout_.lowest || value > layout_.highest;
  }

  [[nodiscard]] bool counts(float value, size_t cell) const {
    return (value != 0 || spansAllChances_) && (layout_.cells[cell] == kIsOffset || !isFar(value));
  }

  // What a cell has in common with a neighbour is an offset that moves, and no part of its scale.
  void discountSharedOffsets(std::vector<Tally>& cells) const {
    constexpr double kFewestSteps = 4;
    // A longer row is a vocabulary, whose unused words are all alike.
    constexpr double kLongestRow = 4096;
    if (layout_.shape.empty() || layout_.shape.back() > kLongestRow) return;
    std::vector<Scatter> steps(cells.size());  // from the cell before
    float before = 0;
    size_t cellBefore = 0;
    forEachValue([&](float value, size_t cell) {
      if (cell == cellBefore + 1 && counts(value, cell) && counts(before, cellBefore))
        steps[cell].add(double{value} - before);
      before = value;
      cellBefore = cell;
    });
    for (size_t cell = 1; cell < cells.size(); ++cell) {
      if (steps[cell].count < kFewestSteps) continue;
      const double variance = steps[cell].total() / (steps[cell].count - 1) / 2;
      for (Tally* const own : {&cells[cell - 1], &cells[cell]}) {
        if (variance > 0) own->variation = std::min(own->variation, variance * own->count);
      }
    }
  }

  // Larger values elsewhere may fill the gap that a mask leaves in its own cell.
  void findHiddenMasks(const std::vector<Tally>& cells) {
    constexpr float kGap = 64;
    constexpr double kFewestOnEachSide = 3;
    std::vector<Tally> unmasked(cells.size());
    forEachValue([&](float value, size_t cell) {
      if (value > cells[cell].least / 2) unmasked[cell].add({.count = 1, .most = std::abs(value)});
    });
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const Tally& inner = unmasked[cell];
      if (std::min(inner.count, cells[cell].count - inner.count) >= kFewestOnEachSide &&
          inner.most > 0 && cells[cell].least < -kGap * std::max(1.F, inner.most))
        layout_.lowest = std::max(layout_.lowest, cells[cell].least / 2);
    }
  }

  void findOffsets(const std::vector<Tally>& cells) {
    // A smaller range is the rounding of a mask.
    constexpr float kLeastRange = 0x1p-16F;
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const float least = cells[cell].least;
      const float most = cells[cell].most;
      const float range = most - least;
      if (isFar(least) && isFar(most) && range > kLeastRange * std::abs(most) &&
          range < std::abs(most) / 2)
        layout_.cells[cell] = kIsOffset;
    }
  }

  std::vector<Tally> tallyCells() {
    std::vector<bool> hasZeros(layout_.cells.size());
    std::vector<Tally> cells(layout_.cells.size());
    std::vector<double> sums(cells.size());
    forEachValue([&](float value, size_t cell) {
      if (value == 0) hasZeros[cell] = true;
      if (!counts(value, cell)) return;
      cells[cell].add({1, double{value} * value, 0, value, value});
      sums[cell] += value;
    });
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      // One value says nothing of a mean. Nor do equal ones that come and go.
      const bool isLevel = cells[cell].least == cells[cell].most;
      if (cells[cell].count < 2 || (isLevel && hasZeros[cell])) continue;
      layout_.means[cell] = static_cast<float>(sums[cell] / cells[cell].count);
      if (isLevel) layout_.cells[cell] = kIsConstant;
    }
    forEachValue([&](float value, size_t cell) {
      const double offMean = value - layout_.means[cell];
      if (counts(value, cell)) cells[cell].variation += offMean * offMean;
    });
    return cells;
  }

  std::span<const float> values_;
  const std::vector<double>& shapes_;
  size_t runs_;
  bool spansAllChances_;
  OutputLayout layout_;
};

}  // namespace

OutputLayout learnLayout(std::span<const float> values, const std::vector<double>& shapes,
                         size_t runs, bool areScores) {
  return Learner(values, shapes, runs).learn(areScores);
}

}  // namespace tensorpress
