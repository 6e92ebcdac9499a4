// Functions of one float, over arrays. A layer applies one to its results while they are in cache.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorpress {

enum class Function : uint8_t {
  Identity,
  Clip,         // from alpha to beta
  LeakyRelu,    // alpha is the slope
  HardSigmoid,  // alpha x + beta, from 0 to 1
  HardSwish,    // x times that
  Sigmoid,
  Swish,  // x sigmoid(alpha x)
  Tanh,
  Gelu,
  GeluByTanh,
  Erf,
  Exp,
  Sqrt,
  Square,
  Reciprocal,
  Abs,
  Floor,
  Ceil,
  Round,
  Sin,
  Cos,
};

// gain × function(x) + offset
struct Activation {
  Function function = Function::Identity;
  float alpha = 0;
  float beta = 0;
  float gain = 1;
  float offset = -0.F;  // which keeps the sign of a zero

  [[nodiscard]] bool changesNothing() const {
    return function == Function::Identity && gain == 1 && offset == 0;
  }
};

Activation relu();

// `rows` runs of `columns` floats, `stride` apart on both sides. The two may be the same.
void activate(const Activation& activation, const float* in, float* out, size_t columns,
              size_t rows = 1, size_t stride = 0);

}  // namespace tensorpress
