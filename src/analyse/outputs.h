// Measures how a model's output differs from the original's, by what varies in it. Masks, constants
// and offsets say nothing of quality, and values of one scale must not hide those of another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analyse/scores.h"

namespace tensorpress {

// What the first runs of the original show of an output. A cell is a place along the axes whose
// sizes do not change.
struct OutputLayout {
  std::vector<double> shape;  // 0 for an axis whose size changes
  std::vector<float> means;   // of each cell
  std::vector<int8_t> cells;  // each one's group, and the flags below
  // Values beyond these are masks.
  float lowest = 0;
  float highest = 0;
  int groups = 1;
  int scores = 0;  // a ScoreKind
  // Set where the divergence is sure to be what the output's user cares about.
  bool areSurelyScores = false;
};

constexpr int8_t kGroupBits = 15;
constexpr int8_t kIsConstant = 16;
constexpr int8_t kIsOffset = 32;     // always as far out as a mask, and yet it varies
constexpr int8_t kCountsZeros = 64;  // a sigmoid's, and so no mask's

// `values` are those of the runs, and `shapes` their shapes, one after the other.
OutputLayout learnLayout(std::span<const float> values, const std::vector<double>& shapes,
                         size_t runs, OutputName name);

// Sums of squares for each part: the groups, then the masks, then each group's rows about their own
// means. Those of several runs add up.
struct OutputSums {
  std::vector<double> energies;
  std::vector<double> variations;  // about the means
  std::vector<double> noises;
  double cosine = 1;  // without the masks and the constants
};

OutputSums measureOutput(std::span<const float> expected, std::span<const float> actual,
                         const std::vector<double>& shape, const OutputLayout& layout);

// What an error is relative to: all of the energy, unless most of that is an offset.
double signalOf(double energy, double variation);

}  // namespace tensorpress
