// Fits a weight into codes of a limited range. `peaks` are each output's largest value, over its
// factors and the spread.
#pragma once

#include <cstdint>
#include <vector>

namespace tensorpress {

struct RangeFit {
  std::vector<int8_t> shifts;  // the outputs', raised where their codes would not fit
  float unit;                  // the distance between codes, in spreads
  bool isOnTrellis;
  float neededRange;  // the largest code, with room for error feedback
};

RangeFit fitRange(const std::vector<float>& peaks, std::vector<int8_t> shifts, float step,
                  float largestCode, bool suitsTrellis);

// Of the steps that the outputs get if they ask for `step`.
struct ForcedSteps {
  float geometricMean;
  float rootMeanSquare;
};

ForcedSteps stepsWithinRange(const std::vector<float>& peaks, float step, float largestCode);

// Below this step, nine in ten outputs get no finer.
float finestWithinRange(std::vector<float> peaks, float largestCode);

}  // namespace tensorpress
