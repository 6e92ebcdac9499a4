// float16 and bfloat16 to and from float32, eight values at a time. Narrowing rounds to nearest
// even; widening is exact, NaN payloads included.
#pragma once

#include "base/simd.h"

namespace tensorpress {

inline VecPair widenBFloat16(Vec halves) { return interleave<2>(wasm_i32x4_splat(0), halves); }

TP_INLINE inline Vec narrowBFloat16(VecPair floats) {
  const auto round = [](Vec bits) TP_INLINE {
    const Vec odd = wasm_v128_and(wasm_u32x4_shr(bits, 16), wasm_i32x4_splat(1));
    const Vec rounded = wasm_i32x4_add(wasm_i32x4_add(bits, odd), wasm_i32x4_splat(0x7fff));
    const Vec quietNan = wasm_v128_or(bits, wasm_i32x4_splat(0x400000));
    return wasm_u32x4_shr(wasm_v128_bitselect(rounded, quietNan, wasm_f32x4_eq(bits, bits)), 16);
  };
  return wasm_u16x8_narrow_i32x4(round(floats.first), round(floats.second));
}

// The upper and lower 16 bits of each float32 are worked out in 16-bit lanes:
//
//   float16 exponent   upper half                     lower half
//   1 to 30            (magnitude >> 3) + 112 << 7    magnitude << 13
//   31                 (magnitude >> 3) + 224 << 7    magnitude << 13
//   0                  as if it were 1, and then 2^-14 is subtracted
//
// No step takes a subnormal float32, which many processors handle a hundred times slower.
inline VecPair widenFloat16(Vec halves) {
  const Vec zero = wasm_i32x4_splat(0);
  const Vec magnitude = wasm_v128_and(halves, wasm_i16x8_splat(0x7fff));
  const Vec special = wasm_i16x8_gt(magnitude, wasm_i16x8_splat(0x7bff));
  const Vec subnormal = wasm_i16x8_lt(magnitude, wasm_i16x8_splat(0x0400));
  const Vec rebias = wasm_i16x8_splat(112 << 7);
  const Vec excess = wasm_v128_and(subnormal, wasm_i16x8_splat(113 << 7));
  const Vec upper =
      wasm_i16x8_add(wasm_i16x8_add(wasm_u16x8_shr(magnitude, 3), wasm_v128_and(special, rebias)),
                     wasm_u16x8_max(rebias, excess));
  const VecPair bits = interleave<2>(wasm_i16x8_shl(halves, 13), upper);
  const VecPair excesses = interleave<2>(zero, excess);
  const VecPair signs = interleave<2>(zero, wasm_v128_xor(halves, magnitude));
  // A NaN bypasses the subtraction, which may change its bits.
  const auto finish = [](Vec value, Vec less, Vec sign) {
    const Vec difference = wasm_f32x4_sub(value, less);
    return wasm_v128_or(wasm_v128_bitselect(difference, value, wasm_f32x4_eq(value, value)), sign);
  };
  return {finish(bits.first, excesses.first, signs.first),
          finish(bits.second, excesses.second, signs.second)};
}

// Adding 2^(e + 13) to a value with exponent e makes the processor round it to 11 significant bits
// and leaves them at the bottom of the sum. Holding e at -14 or above covers subnormal results.
inline Vec narrowFloat16(VecPair floats) {
  const auto magnitudeOf = [](Vec bits) {
    const Vec magnitude = wasm_v128_and(bits, wasm_i32x4_splat(0x7fffffff));
    const Vec capped = wasm_i32x4_min(magnitude, wasm_i32x4_splat(143 << 23));
    const Vec exponent = wasm_i32x4_max(wasm_v128_and(capped, wasm_i32x4_splat(0x7f800000)),
                                        wasm_i32x4_splat(113 << 23));
    const Vec power = wasm_i32x4_add(exponent, wasm_i32x4_splat(13 << 23));
    const Vec significand = wasm_i32x4_sub(wasm_f32x4_add(capped, power), power);
    const Vec field = wasm_i32x4_sub(wasm_u32x4_shr(exponent, 13), wasm_i32x4_splat(113 << 10));
    const Vec nan = wasm_i32x4_gt(magnitude, wasm_i32x4_splat(0x7f800000));
    return wasm_v128_or(wasm_i32x4_add(field, significand),
                        wasm_v128_and(nan, wasm_i32x4_splat(0x200)));
  };
  // Signed saturation keeps the sign of each 32-bit lane.
  const Vec signs = wasm_v128_and(wasm_i16x8_narrow_i32x4(floats.first, floats.second),
                                  wasm_i16x8_splat(-0x8000));
  return wasm_v128_or(
      wasm_i16x8_narrow_i32x4(magnitudeOf(floats.first), magnitudeOf(floats.second)), signs);
}

// The same for whole arrays.
void widenFloat16(Bytes halves, MutableBytes floats);
void widenBFloat16(Bytes halves, MutableBytes floats);
void narrowFloat16(Bytes floats, MutableBytes halves);
void narrowBFloat16(Bytes floats, MutableBytes halves);

}  // namespace tensorpress
