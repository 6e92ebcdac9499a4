#pragma once

#include "kernels/winograd/generator.h"

namespace tensorpress::winograd {

// Rows of floats, `stride` apart.
template <class Float>
struct Rows {
  Float* first;
  size_t stride;
};

// The tile transforms along one axis. Each runs on `count` floats of every row, a multiple of 4.
class Axis {
 public:
  Axis(size_t unit, size_t kernel);

  // Bᵀ: alpha rows to alpha rows.
  void transformInput(Rows<const float> in, Rows<float> out, size_t count) const {
    input_(matrices, in, out, count);
  }
  // Aᵀ: alpha rows to unit rows.
  void transformOutput(Rows<const float> in, Rows<float> out, size_t count) const {
    output_(matrices, in, out, count);
  }

  // Whether this size has code of its own, made at compile time.
  static constexpr bool isCompiled(size_t unit, size_t kernel) {
    return unit % 2 == 0 && kernel % 2 == 1 && kernel > 1 && unit + kernel - 1 <= 8;
  }

  const Matrices matrices;

 private:
  using Transform = void (*)(const Matrices&, Rows<const float>, Rows<float>, size_t);
  Transform input_;
  Transform output_;
};

}  // namespace tensorpress::winograd
