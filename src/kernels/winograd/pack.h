#pragma once

#include "kernels/winograd/generator.h"

namespace tensorpress::winograd {

struct Packing {
  size_t outputs;
  size_t inputs;
  size_t unitCo;
  size_t unitCi;
  bool ciFirst;
};

// [outputs, inputs, kh, kw] to G g Gᵀ as [αy·αx, ⌈outputs / unitCo⌉, ⌈inputs / unitCi⌉, unitCi,
// unitCo].
void packWeights(const Matrices& y, const Matrices& x, const Packing& packing, const float* weights,
                 float* packed);

}  // namespace tensorpress::winograd
