#include "analyse/sensitivity.h"

#include <array>
#include <cmath>

#include "quantize/shifts.h"
#include "tensor/vectors.h"

namespace tensorpress {
namespace {

// The larger half of a layer's outputs is probed apart if it is this much larger than the rest.
constexpr double kUnevenOutputs = 1.5;
// A probe draws the errors only once, so neither half is believed to matter this much more.
constexpr double kWidestRatio = 16;

// The values of the larger half, or of the smaller.
std::vector<float> halfOf(const std::vector<float>& values, const std::vector<int8_t>& largerHalf,
                          bool isLarger) {
  std::vector<float> half;
  for (size_t i = 0; i < values.size(); ++i) {
    if ((largerHalf[i] != 0) == isLarger) half.push_back(values[i]);
  }
  return half;
}

// The sum of the squared errors that the probe makes at some outputs of the layer. `probed` are
// their squared factors, and `all` those of every output.
double layerErrorOf(const Probe& probe, const std::vector<float>& probed,
                    const std::vector<float>& all) {
  // A table's rows count as often as they are looked up, also where they score the next word.
  const double meanSquare = probe.lookups.empty() ? meanOf(probed)
                                                  : meanErrorOf(probe.lookups, probe.outputShifts) /
                                                        meanOf(probe.lookups);
  return probe.layerError * probe.step * probe.step * static_cast<double>(probe.inputs) *
         static_cast<double>(probed.size()) * meanSquare / meanOf(all);
}

// Within each half, every output adds the same error at the step that its size suggests.
std::vector<float> byHalves(const Probe& probe, const std::vector<float>& squares) {
  std::array<double, 2> errors{};
  for (size_t half = 0; half < errors.size(); ++half) {
    const std::vector<float> probed = halfOf(squares, probe.largerHalf, half == 0);
    errors[half] =
        probe.squaredErrors[half] / layerErrorOf(probe, probed, squares) * meanOf(probed);
  }
  const double least = std::max(errors[0], errors[1]) / kWidestRatio;
  std::vector<float> sensitivities(squares.size());
  for (size_t i = 0; i < squares.size(); ++i) {
    const double error = errors[probe.largerHalf[i] != 0 ? 0 : 1];
    sensitivities[i] = static_cast<float>(std::max(error, least) / squares[i]);
  }
  return sensitivities;
}

}  // namespace

std::vector<int8_t> largerHalfOf(const std::vector<float>& outputSizes) {
  const float middle = quantileOf(outputSizes, 0.5);
  std::vector<int8_t> half(outputSizes.size());
  for (size_t i = 0; i < half.size(); ++i) half[i] = outputSizes[i] >= middle ? 1 : 0;
  const bool isUneven = meanOf(halfOf(outputSizes, half, true)) >
                        kUnevenOutputs * meanOf(halfOf(outputSizes, half, false));
  return isUneven ? half : std::vector<int8_t>();
}

std::vector<float> sensitivitiesOf(const Probe& probe) {
  std::vector<float> squares = factorsOf(probe.outputShifts);
  for (float& factor : squares) factor *= factor;
  const std::vector<float> sensitivities =
      probe.largerHalf.empty()
          ? std::vector{static_cast<float>(probe.squaredErrors[0] /
                                           layerErrorOf(probe, squares, squares))}
          : byHalves(probe, squares);
  const double mean = meanOf(sensitivities);
  return mean > 0 && std::isfinite(mean) ? sensitivities : std::vector<float>();
}

}  // namespace tensorpress
