#include "quantize/shifts.h"

#include <cmath>

#include "code/grid.h"
#include "tensor/vectors.h"

namespace tensorpress {
namespace {

// Six octaves. A measurement that asks for more is not believed.
constexpr double kLargestShift = 24;

double factorOfShift(int8_t shift) { return factorOf(kUnitFactor + shift); }

int8_t nearestShift(float factor, double largest) {
  return static_cast<int8_t>(
      std::clamp(std::floor(4 * octavesOf(factor) + 0.5), -largest, largest));
}

}  // namespace

std::vector<float> factorsOf(const std::vector<int8_t>& shifts) {
  std::vector<float> factors(shifts.size());
  std::ranges::transform(shifts, factors.begin(), factorOfShift);
  return factors;
}

std::vector<int8_t> shiftsOfScales(const std::vector<float>& scales, float unit) {
  std::vector<int8_t> shifts(scales.size());
  for (size_t i = 0; i < scales.size(); ++i) shifts[i] = nearestShift(scales[i] / unit, 127);
  return shifts;
}

std::vector<int8_t> followedShifts(std::vector<int8_t> earlier, const std::vector<int8_t>& own) {
  // A coarser step than this was forced by an outlier. One shift is no more than rounding.
  constexpr int kMostFiner = 4;
  constexpr int kMostCoarser = 1;
  std::vector<float> distances(own.size());
  for (size_t i = 0; i < own.size(); ++i) distances[i] = static_cast<float>(earlier[i] - own[i]);
  const auto usual = static_cast<int>(quantileOf(distances, 0.5));
  for (size_t i = 0; i < own.size(); ++i) {
    const int distance = earlier[i] - own[i] - usual;
    if (distance < -kMostFiner || distance > kMostCoarser)
      earlier[i] = static_cast<int8_t>(std::clamp(own[i] + usual, -127, 127));
  }
  return earlier;
}

double meanOctavesOf(const std::vector<int8_t>& shifts) {
  double total = 0;
  for (const float factor : factorsOf(shifts)) total += log2Of(factor);
  return total / static_cast<double>(shifts.size());
}

std::vector<int8_t> shiftsForCosts(const std::vector<float>& costs) {
  const float usual = quantileOf(costs, 0.5);
  std::vector<int8_t> shifts(costs.size());
  for (size_t i = 0; i < costs.size(); ++i)
    shifts[i] =
        costs[i] == usual ? int8_t{0} : nearestShift(std::sqrt(usual / costs[i]), kLargestShift);
  return shifts;
}

std::vector<int8_t> boundedByGains(std::vector<int8_t> shifts, std::vector<float> gains) {
  // An input this much above the usual costs the others one of their 8 bits at most. A lower bound
  // would spend the weights' bits on gains that say little about the real inputs.
  constexpr float kHarmlessGain = 3;
  for (float& gain : gains) gain = std::abs(gain);
  const float bound = kHarmlessGain * quantileOf(gains, 0.5);
  const float usualFactor = quantileOf(factorsOf(shifts), 0.5);
  for (size_t i = 0; i < shifts.size(); ++i) {
    if (bound > 0 && gains[i] > bound)
      shifts[i] = std::min(shifts[i], nearestShift(usualFactor * bound / gains[i], 127));
  }
  return shifts;
}

std::vector<int8_t> raisedForPeaks(std::vector<int8_t> shifts, const std::vector<float>& peaks,
                                   float limit) {
  // The line's other weights pay for it, here with two bits at most.
  constexpr float kLargestFactor = 4;
  const float usualFactor = quantileOf(factorsOf(shifts), 0.5);
  for (size_t i = 0; i < shifts.size(); ++i) {
    const float needed = std::min(peaks[i] / limit, kLargestFactor);
    if (needed > 0) shifts[i] = std::max(shifts[i], nearestShift(usualFactor * needed, 127));
  }
  return shifts;
}

double meanErrorOf(const std::vector<float>& costs, const std::vector<int8_t>& shifts) {
  double total = 0;
  for (size_t i = 0; i < costs.size(); ++i)
    total += costs[i] * factorOfShift(shifts[i]) * factorOfShift(shifts[i]);
  return total / static_cast<double>(costs.size());
}

double meanOverFactors(const std::vector<float>& sizes, const std::vector<int8_t>& shifts) {
  double total = 0;
  for (size_t i = 0; i < sizes.size(); ++i) total += sizes[i] / factorOfShift(shifts[i]);
  return total / static_cast<double>(sizes.size());
}

}  // namespace tensorpress
