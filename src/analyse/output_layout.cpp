// Learns from the original's first runs what does not count as an output's size: its masks, its
// constants and its offsets.
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "analyse/cells.h"
#include "analyse/output_groups.h"
#include "analyse/outputs.h"

namespace tensorpress {
namespace {

// Memory against detail: past this, the longest axis counts as one place.
constexpr double kMostCells = 1 << 21;

bool isChance(float value) { return value >= 0 && value <= 1; }

// The shape that all runs share, with 0 for each axis on which they differ.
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

// The magnitude past which a value is a mask: where three empty octaves follow the ordinary values.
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

// Runs that differ in kind take the one that assumes least.
ScoreKind commonScoreKind(std::span<const float> values, const std::vector<double>& shapes,
                          size_t runs, OutputName name) {
  const size_t rank = shapes.size() / runs;
  std::set<ScoreKind> kinds;
  for (size_t run = 0; run < runs; ++run) {
    const auto shape = std::span(shapes).subspan(run * rank, rank);
    const auto count =
        static_cast<size_t>(std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()));
    kinds.insert(scoreKindOf(name, values.first(count), shape));
    values = values.subspan(count);
  }
  if (kinds.size() == 1) return *kinds.begin();
  if (kinds.contains(ScoreKind::Logits)) return ScoreKind::Logits;
  return kinds.contains(ScoreKind::Chances) ? ScoreKind::Chances : ScoreKind::None;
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
    std::vector<CellStatistics> ranges(layout_.cells.size());
    forEachValue([&](float value, size_t cell) {
      ranges[cell].add({.count = 1, .least = value, .most = value});
    });
    findHiddenMasks(ranges);
    findOffsets(ranges);
    std::vector<CellStatistics> cells = tallyCells();
    if (!spansAllChances_) discountSharedOffsets(cells);
    // A row of scores is one thing, whatever its values' scales. So are all rows that add up to 1.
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

  // Lowers each cell's variation to that of its difference from a neighbour. What the two have in
  // common is an offset that moves from run to run, and no part of their scale.
  void discountSharedOffsets(std::vector<CellStatistics>& cells) const {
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
      for (CellStatistics* const own : {&cells[cell - 1], &cells[cell]}) {
        if (variance > 0) own->variation = std::min(own->variation, variance * own->count);
      }
    }
  }

  // Finds masks cell by cell. Over the whole output, larger values may fill the gap below them.
  void findHiddenMasks(const std::vector<CellStatistics>& cells) {
    constexpr float kGap = 64;
    constexpr double kFewestOnEachSide = 3;
    std::vector<CellStatistics> unmasked(cells.size());
    forEachValue([&](float value, size_t cell) {
      if (value > cells[cell].least / 2) unmasked[cell].add({.count = 1, .most = std::abs(value)});
    });
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const CellStatistics& inner = unmasked[cell];
      if (std::min(inner.count, cells[cell].count - inner.count) >= kFewestOnEachSide &&
          inner.most > 0 && cells[cell].least < -kGap * std::max(1.F, inner.most))
        layout_.lowest = std::max(layout_.lowest, cells[cell].least / 2);
    }
  }

  // Marks the cells that always lie as far out as a mask, and yet vary.
  void findOffsets(const std::vector<CellStatistics>& cells) {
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

  // Also sets each cell's mean, and marks the constant ones.
  std::vector<CellStatistics> tallyCells() {
    std::vector<bool> hasZeros(layout_.cells.size());
    std::vector<CellStatistics> cells(layout_.cells.size());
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
                         size_t runs, OutputName name) {
  const ScoreKind kind = commonScoreKind(values, shapes, runs, name);
  const bool areSurelyScores =
      kind == ScoreKind::Distribution || (kind == ScoreKind::Logits && name == OutputName::Logits);
  OutputLayout layout = Learner(values, shapes, runs).learn(areSurelyScores);
  layout.scores = static_cast<int>(kind);
  layout.areSurelyScores = areSurelyScores;
  return layout;
}

}  // namespace tensorpress
