// Chooses how a layer's inputs are treated: with error feedback, with a step for each, or as they
// would be without data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tensorpress {

// What calibration has gathered of a layer's inputs.
struct InputStatistics {
  std::span<const float> covariance;  // a matrix, its diagonal, or empty
  std::span<const float> heldOut;     // rows from other samples, or empty
  double count = 0;                   // the rows behind the covariance; infinite if unknown
};

struct InputSteps {
  std::vector<int8_t> shifts;
  // The mean squared error at a layer's output that an error of one step at an input causes.
  double error = 1;
  double dataFreeError = 1;      // the same without statistics
  std::vector<float> couplings;  // empty without error feedback
  std::vector<int32_t> order;    // of the inputs in the couplings, where that is not their own
};

// `dataFreeShifts` are those that the weights alone suggest. With `hasFewLevels`, a fine step would
// take a block's whole range. So the shifts get half their strength, and the loud inputs go first,
// while there are most others to make up for them.
InputSteps chooseInputSteps(const InputStatistics& statistics,
                            const std::vector<int8_t>& dataFreeShifts, bool isKernel,
                            bool hasFewLevels);

// The couplings that `chooseInputSteps` gave, for a caller that had no room to keep them.
std::vector<float> couplingsFor(const InputStatistics& statistics, size_t inputs,
                                const std::vector<int32_t>& order);

}  // namespace tensorpress
