// Error feedback (GPTQ). A layer's inputs are correlated, so the weights of a later input can make
// up for most of the error in those of the earlier ones.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tensorpress {

// Turns the mean products of a layer's inputs into its couplings: row `i` then says how much of
// each earlier input's error input `i` takes on. `costs` gets what a squared error at each input
// costs, once the later ones have made up for it. Only the lower half is read or written.
void factorCovariance(std::span<float> covariance, std::span<float> costs);

// The couplings for the taps of a square kernel, which see neighbouring pixels.
std::vector<float> couplingsOfKernel(size_t taps);

// What the errors really cost on other `rows` of inputs, which it uses up. Without couplings, those
// of plain rounding.
void measureCosts(std::span<const float> couplings, std::span<float> rows, std::span<float> costs);

struct Feedback {
  size_t inputs = 0;  // 0 for none. It starts anew after the last
  const float* couplings = nullptr;
  // For each input, the errors of all outputs. A piece of some of the inputs needs those of the
  // earlier ones.
  std::span<float> errors;
  size_t firstInput = 0;
  // The inputs in the order of the couplings, where that is not their own. The piece has them all.
  std::span<const int32_t> order;

  [[nodiscard]] const float* couplingsOf(size_t input) const { return couplings + input * inputs; }
};

}  // namespace tensorpress
