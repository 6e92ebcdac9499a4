// Gives each input and each output of a weight its own step, from the weight's values and from what
// calibration has measured. Steps are shifts, as in quantize/shifts.h.
#pragma once

#include "analyse/input_steps.h"
#include "quantize/fit.h"

namespace tensorpress {

// What is known of a weight without data.
struct WeightLayout {
  size_t matrices = 1;
  // Added to the outputs' shifts, for rows that matter more. Empty for none.
  std::vector<int8_t> emphasis;
  // Those of a norm before inputs that get rounded to 8 bits. Empty for none.
  std::vector<float> gains;
  bool hasFewLevels = false;
  // If above 0, the inputs' factors help each output's outliers to fit in codes up to this.
  float largestCode = 0;
};

// What calibration has measured of a layer's outputs. Each is empty if it has not.
struct OutputStatistics {
  std::vector<float> sensitivity;  // for each output, or one for all
  std::vector<float> lookups;      // for a table, of each row
};

struct Scaling {
  std::vector<int8_t> inputShifts;
  std::vector<int8_t> outputShifts;
  double spread = 0;  // of the weights over their factors
  // How much coarser its step may be than without statistics, for the same error.
  double gain = 1;
  // The mean squared error at one of the layer's outputs, for each input and for a step of 1.
  double layerError = 0;
  double outputError = 0;  // the same at the model's outputs; 0 where that was not measured
  std::vector<float> columnMeans;
  // The size of the weights that each input meets, and that each output has.
  std::vector<float> inputSizes;
  std::vector<float> outputSizes;
  std::vector<float> couplings;
  std::vector<int32_t> order;
};

// The rows must have sizes that are finite, and not all 0.
Scaling scaleWeight(const LineSizes& sizes, const Usage& usage, const WeightLayout& layout,
                    const InputStatistics& ofInputs, const OutputStatistics& ofOutputs);

struct Shifts {
  std::vector<int8_t> inputShifts;
  std::vector<int8_t> outputShifts;
  double spread = 0;
};

// The same steps on average, in the proportions of a base's scales, so that the new integer weights
// lie near the old. A step that an outlier forced is not taken over. `unit` is the base's step.
Shifts alignedWithBase(const Shifts& own, const std::vector<float>& inputScales,
                       const std::vector<float>& outputScales, float unit);

}  // namespace tensorpress
