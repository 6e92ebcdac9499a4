// Only for convolution: its results may differ between builds, where a codec's must not.
#pragma once

#include "base/simd.h"

namespace tensorpress {

#ifdef __wasm_relaxed_simd__
constexpr bool kRelaxedSimd = true;
TP_INLINE inline Vec multiplyAdd(Vec a, Vec b, Vec c) { return wasm_f32x4_relaxed_madd(a, b, c); }
#else
constexpr bool kRelaxedSimd = false;
TP_INLINE inline Vec multiplyAdd(Vec a, Vec b, Vec c) {
  return wasm_f32x4_add(wasm_f32x4_mul(a, b), c);
}
#endif

}  // namespace tensorpress
