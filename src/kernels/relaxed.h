// The instructions of relaxed SIMD, where the build has them. Only the kernels use these: their
// results may differ between builds in the last bit, where a codec's must not.
#pragma once

#include "base/simd.h"

namespace tensorpress {

// How this processor multiplies signed bytes by bytes whose top bit is set. Relaxed SIMD leaves
// that open.
enum class ByteDot : uint8_t {
  Absent,
  Unsigned,    // x86 with VNNI
  Signed,      // ARM
  Saturating,  // other x86: unsigned, but the sum of two products is cut to 16 bits
};

ByteDot byteDot();
bool hasRelaxedSimd();

#ifdef __wasm_relaxed_simd__

TP_INLINE inline Vec multiplyAdd(Vec a, Vec b, Vec c) { return wasm_f32x4_relaxed_madd(a, b, c); }
// Each 16-bit lane is the sum of two products.
TP_INLINE inline Vec dotBytePairs(Vec signedBytes, Vec bytes) {
  return wasm_i16x8_relaxed_dot_i8x16_i7x16(signedBytes, bytes);
}
// Adds four products to each 32-bit lane.
TP_INLINE inline Vec dotBytes(Vec signedBytes, Vec bytes, Vec sums) {
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(signedBytes, bytes, sums);
}
constexpr bool kHasByteDot = true;

#else

TP_INLINE inline Vec multiplyAdd(Vec a, Vec b, Vec c) {
  return wasm_f32x4_add(wasm_f32x4_mul(a, b), c);
}
// The native build emulates them, so that one machine tests the path of every processor.
Vec dotBytePairs(Vec signedBytes, Vec bytes);
Vec dotBytes(Vec signedBytes, Vec bytes, Vec sums);
void emulateByteDot(ByteDot kind);
#ifdef __wasm__
constexpr bool kHasByteDot = false;
#else
constexpr bool kHasByteDot = true;
#endif

#endif

}  // namespace tensorpress
