// Every algorithm works on a patch: a rectangle of outputs that fits the cache. Its input is staged
// with channels last and the padding filled in, so the kernels know neither layouts nor borders.
#pragma once

#include "nn/conv.h"

namespace tensorpress {

struct PatchAxis {
  PatchAxis(const ConvAxis& axis, size_t unit, size_t first, size_t most);

  // The input position that is staged at `index`. It may lie in the padding.
  [[nodiscard]] int64_t source(size_t index) const;

  ConvAxis axis;
  size_t first;     // of the outputs
  size_t count;     // of the outputs that exist
  size_t unit;      // 1 for the direct path
  size_t tiles;     // whole units that cover them
  bool gathered;    // only the taps are staged, because stride or dilation would leave gaps
  size_t staged;    // positions
  size_t stride;    // between outputs, in staged positions
  size_t dilation;  // between taps, likewise
};

struct Patch {
  PatchAxis y, x;
  size_t inputs;   // floats in a staged pixel
  size_t outputs;  // floats in a result pixel

  // Both leave room for reads and writes of whole vectors and tiles.
  [[nodiscard]] double stagedSize() const {
    return static_cast<double>(y.staged) * x.staged * inputs + 16;
  }
  [[nodiscard]] double resultSize() const {
    return (static_cast<double>(y.tiles * y.unit) * resultWidth() + 3) * outputs;
  }
  [[nodiscard]] size_t resultWidth() const { return x.tiles * x.unit; }
};

// Some channels of one picture, in either layout.
template <class Float>
struct Picture {
  Float* first;
  size_t channels;
  size_t pixelStride;
  size_t channelStride;
};

void stageInput(Picture<const float> picture, const Patch& patch, float padding, float* staged);

// Adds the bias and applies the activation on the way.
void storeResult(const float* result, const Patch& patch, const float* bias, Activation activation,
                 Picture<float> picture);

}  // namespace tensorpress
