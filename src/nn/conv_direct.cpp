#include <vector>

#include "nn/algorithms.h"
#include "nn/gemm.h"

namespace tensorpress {

void convolveDirectly(const Patch& patch, const float* staged, const float* weights,
                      float* result) {
  const auto& [y, x, inputs, outputs] = patch;
  std::vector<uint32_t> rows(roundUp(y.count * x.count, kTileRows));
  for (size_t i = 0; i < y.count * x.count; ++i)
    rows[i] = (i / x.count * y.stride * x.staged + i % x.count * x.stride) * inputs;
  // Without dilation, a kernel's row is one run.
  const size_t tapsPerRun = x.dilation == 1 ? x.axis.kernel : 1;
  std::vector<uint32_t> runs;
  for (size_t ky = 0; ky < y.axis.kernel; ++ky) {
    for (size_t kx = 0; kx < x.axis.kernel; kx += tapsPerRun)
      runs.push_back((ky * y.dilation * x.staged + kx * x.dilation) * inputs);
  }
  multiply({staged, rows, runs, tapsPerRun * inputs}, weights, outputs, result);
}

}  // namespace tensorpress
