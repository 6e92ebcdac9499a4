// Winograd convolution, for a stride and a dilation of 1. A unit is the side of a tile of outputs.
#pragma once

#include "kernels/product.h"
#include "kernels/winograd/transform.h"

namespace tensorpress::winograd {

// The unit that stands for the direct method.
constexpr size_t kDirect = 0;

// What a cost model needs to know of one group of a layer.
struct Workload {
  const Window& window;
  size_t batch, inputs, outputs;
  bool countsPacking;  // Set for weights that serve only one run.
};

// The unit that is expected to be fastest. `simplest` is kDirect, or the unit to take if none is
// better.
size_t chooseUnit(const Workload& workload, size_t simplest);

// One group's weights, transformed for one unit.
class Filter {
 public:
  // `weights` is [outputs, inputs, …], with one or two more axes.
  Filter(const Tensor& weights, size_t unit);

  // `input` lies with its channels last.
  void convolve(const Tensor& input, const Window& window, const Output& out) const;

 private:
  friend class Batch;
  Axis y_, x_;
  size_t inputs_, outputs_;
  Tensor panels_;  // [αy αx, outputs / 8, inputs, 8]
};

}  // namespace tensorpress::winograd
