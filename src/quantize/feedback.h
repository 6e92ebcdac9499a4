// Error feedback (GPTQ). A layer's inputs are correlated, so the weights of a later input can make
// up for most of the error in those of the earlier ones.
#pragma once

#include <vector>

#include "quantize/matrix.h"

namespace tensorpress {

class Feedback {
 public:
  // From the mean products of the inputs, which must be positive definite.
  explicit Feedback(Matrix covariance);
  // For the taps of a square kernel, which see neighbouring pixels.
  static Feedback forKernel(size_t taps);

  [[nodiscard]] size_t inputs() const { return shares_.rows(); }
  // How much of each earlier input's error this one takes on. The rows lie `inputs` apart.
  [[nodiscard]] const float* sharesOf(size_t input) const { return shares_.row(input).data(); }
  // What a squared error at each input costs, once the later ones have made up for it.
  [[nodiscard]] std::span<const float> costs() const { return costs_; }
  // For each input, what to add to its factor's code so that all steps cost the same.
  [[nodiscard]] std::vector<int8_t> shifts() const;

 private:
  Matrix shares_;
  std::vector<float> costs_;
};

}  // namespace tensorpress
