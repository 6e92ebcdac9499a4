#include "quantize/range.h"

#include <cmath>

#include "quantize/shifts.h"
#include "quantize/viterbi.h"
#include "tensor/vectors.h"

namespace tensorpress {
namespace {

// Error feedback pushes codes past their values. More room would coarsen more outputs.
constexpr float kUsableRange = 120.F / 127;
// In bits a value, at equal error.
constexpr double kSavedByTrellis = 0.19;

std::vector<int8_t> shiftsToFit(const std::vector<float>& peaks, float reach) {
  std::vector<int8_t> shifts;
  for (const float peak : peaks) {
    const double shift = std::ceil(4 * octavesOf(peak / (kUsableRange * reach)));
    shifts.push_back(static_cast<int8_t>(std::clamp(shift, 0.0, 127.0)));
  }
  return shifts;
}

// In bits a value: the further error, less the bits that a coarser step saves.
double lossFrom(const std::vector<int8_t>& shifts) {
  constexpr double kTwoLn2 = 1.3863;
  double loss = 0;
  for (const double factor : factorsOf(shifts))
    loss += (factor * factor - 1) / kTwoLn2 - log2Of(factor);
  return loss / static_cast<double>(shifts.size());
}

}  // namespace

RangeFit fitRange(const std::vector<float>& peaks, std::vector<int8_t> shifts, float step,
                  float largestCode, bool suitsTrellis) {
  // The trellis has the smaller unit, and so needs more range.
  const auto unitOnTrellis = static_cast<float>(trellisUnit(step));
  const std::vector<int8_t> onTrellis = shiftsToFit(peaks, largestCode * unitOnTrellis);
  const std::vector<int8_t> offTrellis = shiftsToFit(peaks, largestCode * step);
  const bool isOnTrellis =
      suitsTrellis && lossFrom(onTrellis) - kSavedByTrellis <= lossFrom(offTrellis);
  const std::vector<int8_t>& raises = isOnTrellis ? onTrellis : offTrellis;
  const float unit = isOnTrellis ? unitOnTrellis : step;
  const std::vector<float> factors = factorsOf(raises);
  float largest = 0;
  for (size_t i = 0; i < shifts.size(); ++i) {
    shifts[i] = static_cast<int8_t>(std::min(127, shifts[i] + raises[i]));
    largest = std::max(largest, peaks[i] / (unit * factors[i]));
  }
  return {std::move(shifts), unit, isOnTrellis, std::min(largestCode, largest / kUsableRange)};
}

ForcedSteps stepsWithinRange(const std::vector<float>& peaks, float step, float largestCode) {
  const auto count = static_cast<double>(peaks.size());
  double octaves = 0;
  double squares = 0;
  for (const float peak : peaks) {
    const float forced = std::max(step, peak / (kUsableRange * largestCode));
    octaves += octavesOf(forced) / count;
    squares += double{forced} * forced / count;
  }
  return {fromOctaves(octaves), static_cast<float>(std::sqrt(squares))};
}

float finestWithinRange(std::vector<float> peaks, float largestCode) {
  return quantileOf(std::move(peaks), 0.1) / (kUsableRange * largestCode);
}

}  // namespace tensorpress
