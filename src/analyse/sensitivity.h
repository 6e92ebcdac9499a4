// From probes to sensitivities: how much the model's squared error grows with that at a layer's
// outputs. A probe quantizes one weight, or half of its outputs, and measures the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tensorpress {

// 1 for the larger half of the outputs, if that is large enough to be probed apart. Else empty.
std::vector<int8_t> largerHalfOf(const std::vector<float>& outputSizes);

struct Probe {
  double step = 0;
  double layerError = 0;  // as in Scaling
  size_t inputs = 0;
  std::vector<int8_t> outputShifts;
  std::vector<float> lookups;      // for a table; else empty
  std::vector<int8_t> largerHalf;  // empty where all outputs were probed together
  // The model's, with all outputs quantized; or with the larger half, and then with the smaller.
  std::vector<double> squaredErrors;
};

// One figure, or one for each output. Empty where the probe showed nothing, or broke the model.
std::vector<float> sensitivitiesOf(const Probe& probe);

}  // namespace tensorpress
