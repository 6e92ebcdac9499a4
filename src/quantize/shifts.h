// Steps on a scale of octaves. A shift is a quarter of one.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/logarithm.h"

namespace tensorpress {

// A float32's bits are its logarithm, straight between powers of two, as the factors' codes are.
constexpr double octavesOf(float value) { return std::bit_cast<int32_t>(value) / 0x1p23 - 127; }
constexpr float fromOctaves(double octaves) {
  return std::bit_cast<float>(
      static_cast<int32_t>((std::clamp(octaves, -127., 127.) + 127) * 0x1p23));
}

// The true logarithm. 0 and infinity give large numbers.
constexpr double log2Of(double value) { return portableLog2(std::clamp(value, 0x1p-127, 0x1p128)); }

std::vector<float> factorsOf(const std::vector<int8_t>& shifts);
std::vector<int8_t> shiftsOfScales(const std::vector<float>& scales, float unit);
// The `earlier` shifts, but for lines that their `own` would make finer, or far coarser.
std::vector<int8_t> followedShifts(std::vector<int8_t> earlier, const std::vector<int8_t>& own);
double meanOctavesOf(const std::vector<int8_t>& shifts);

// Steps at which lines with these costs for a squared error all add the same error.
std::vector<int8_t> shiftsForCosts(const std::vector<float>& costs);

// Lowers the shifts of inputs that a norm makes far larger than the others, so that scaling the
// inputs by their factors tames them.
std::vector<int8_t> boundedByGains(std::vector<int8_t> shifts, std::vector<float> gains);

// Raises the shifts of lines whose `peaks`, over their factors, would exceed `limit`. The usual
// factor counts as 1.
std::vector<int8_t> raisedForPeaks(std::vector<int8_t> shifts, const std::vector<float>& peaks,
                                   float limit);

// The mean squared error of lines with these costs and steps.
double meanErrorOf(const std::vector<float>& costs, const std::vector<int8_t>& shifts);

// The mean of `sizes`, each over its line's factor.
double meanOverFactors(const std::vector<float>& sizes, const std::vector<int8_t>& shifts);

}  // namespace tensorpress
