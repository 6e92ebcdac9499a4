// Convolution and pooling. The caller plans, allocates what the plan asks for, packs, and runs.
#pragma once

#include "base/memory.h"

namespace tensorpress {

struct ConvAxis {
  uint32_t input, output, kernel, stride, dilation, padding;
};

// NOLINTBEGIN(performance-enum-size): JavaScript fills ConvShape as a Uint32Array.
enum class Operation : uint32_t { Convolve, Max, Mean, MeanWithPadding };
enum class Activation : uint32_t { None, Relu, Relu6 };
// NOLINTEND(performance-enum-size)

// All 32 bits wide, in the order of `wordsOf` in js/engine/layers.ts.
struct ConvShape {
  ConvAxis y, x;
  uint32_t batch, groups;
  uint32_t inputs, outputs;  // channels of one group
  uint32_t channelsLast;
  Operation operation;
  Activation activation;
};

// A unit is the side of a Winograd output tile, or this.
constexpr size_t kDirect = 0;

enum class Choice : uint8_t { Any, AnyForOneRun, Winograd };

// The unit that a cost model expects to be fastest.
size_t chooseUnit(const ConvShape& shape, Choice choice);

// In floats. Doubles, since a hostile shape overflows anything narrower.
double packedSize(const ConvShape& shape, size_t unit);
double scratchSize(const ConvShape& shape, size_t unit);

// `weights` is [groups × outputs, inputs, kh, kw].
void packConv(const ConvShape& shape, size_t unit, const float* weights, float* packed);

struct ConvBuffers {
  const float* input;
  const float* packed;
  const float* bias;  // may be null
  float* scratch;
  float* output;
};

void runConv(const ConvShape& shape, size_t unit, const ConvBuffers& buffers);

}  // namespace tensorpress
