#pragma once

#include <limits>

#include "base/simd.h"
#include "nn/conv.h"

namespace tensorpress {

// Lets NaN through, as PyTorch does.
class Clamp {
 public:
  explicit Clamp(Activation activation)
      : least_(wasm_f32x4_splat(activation == Activation::None ? -kInfinity : 0)),
        most_(wasm_f32x4_splat(activation == Activation::Relu6 ? 6 : kInfinity)) {}

  Vec operator()(Vec x) const { return wasm_f32x4_pmin(wasm_f32x4_pmax(x, least_), most_); }
  float operator()(float x) const {
    return wasm_f32x4_extract_lane((*this)(wasm_f32x4_splat(x)), 0);
  }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Vec least_;
  Vec most_;
};

}  // namespace tensorpress
