// Trellis-coded quantization (Fischer and Wang). Each state offers only the even codes or the odd
// ones, which saves a bit, and the search finds a path on which that hardly hurts.
#pragma once

#include <limits>
#include <vector>

#include "base/simd.h"

namespace tensorpress {

// In place of a value: its code must be 0.
constexpr float kStaysZero = std::numeric_limits<float>::quiet_NaN();

// The distance between codes that errs as much as rounding with `step`. Both are in deviations.
double trellisUnit(double step);

class Viterbi {
 public:
  // How each place's variance compares with its chain's.
  Viterbi(std::vector<float> variances, float largestCode);

  // The codes with the least error for their bits. `values` and their `variance` are in codes.
  void search(std::span<const float> values, float variance, int32_t* codes);

 private:
  void weigh(std::span<const float> values, float variance);
  size_t walkForward(size_t length);

  float largestTarget_;
  std::vector<float> variances_;
  std::vector<float> targets_;
  std::vector<float> oddCosts_;
  // For each value, a byte for each state.
  std::vector<uint64_t> ways_;
  std::vector<int32_t> remainders_;
  Buffer<Vec> prices_;
};

}  // namespace tensorpress
