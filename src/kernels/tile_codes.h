// Rounds a tile of floats to integers. Each vector holds one value of each of the four rows, so no
// step works across lanes.
#pragma once

#include "kernels/tiles.h"
#include "kernels/vector_math.h"

namespace tensorpress {

// Each row's largest magnitude among `count` values. NaN counts as the largest.
TP_INLINE inline Vec magnitudesOf(const float* tile, size_t count) {
  Vec largest = wasm_i32x4_splat(0);
#pragma clang loop unroll(disable)
  for (size_t k = 0; k < count; ++k)
    largest = wasm_i32x4_max(largest, wasm_f32x4_abs(loadVec(tile + kTileRows * k)));
  return largest;
}

// What to multiply by, so that `magnitudes` become `top`. Rows of zeros stay zeros.
TP_INLINE inline Vec factorsFor(Vec magnitudes, float top) {
  return wasm_f32x4_div(wasm_f32x4_splat(top),
                        wasm_f32x4_pmax(magnitudes, wasm_f32x4_splat(1e-33F)));
}

// Writes words of `PerWord` codes, and returns the sum of each row's codes. A word of weights is
// unpacked into `Parts` words, of which part i has its values i, i + Parts, …, and so do these.
// `roundedOf` gives a value with kRounder added.
template <size_t PerWord, size_t Parts, class Round>
TP_INLINE inline Vec writeCodes(const float* tile, size_t count, uint8_t* words, Round roundedOf) {
  constexpr uint32_t kBits = 32 / PerWord;
  const Vec rounder = constant(kRounder);
  const Vec mask = hidden(wasm_u32x4_splat((1U << kBits) - 1));
  Vec sums = wasm_i32x4_splat(0);
#pragma clang loop unroll(disable)
  for (size_t k = 0; k < count; k += PerWord * Parts) {
    unroll<Parts>([&](auto part) TP_INLINE {
      Vec word = wasm_i32x4_splat(0);
      unroll<PerWord>([&](auto place) TP_INLINE {
        const Vec code = wasm_i32x4_sub(
            roundedOf(loadVec(tile + kTileRows * (k + part + Parts * place))), rounder);
        sums = wasm_i32x4_add(sums, code);
        word = wasm_v128_or(word, wasm_i32x4_shl(wasm_v128_and(code, mask), kBits * place));
      });
      storeVec(words, word);
      words += kVecBytes;
    });
  }
  return sums;
}

// The even and the odd signed bytes of each word, as 16-bit lanes.
TP_INLINE inline VecPair widenBytes(Vec bytes) {
  return {wasm_i16x8_shr(wasm_i16x8_shl(bytes, 8), 8), wasm_i16x8_shr(bytes, 8)};
}

// Whether two neighbours among these weights, times unsigned bytes, could add up to more than 16
// bits.
TP_INLINE inline bool maySaturate(Vec low, Vec high, Vec limit) {
  const auto sizeOfPairs = [](Vec codes) TP_INLINE {
    return wasm_i16x8_abs(wasm_i16x8_extadd_pairwise_i8x16(codes));
  };
  return wasm_v128_any_true(
      wasm_u16x8_sub_sat(wasm_i16x8_max(sizeOfPairs(low), sizeOfPairs(high)), limit));
}
TP_INLINE inline Vec limitOfPairs() { return hidden(wasm_i16x8_splat(128)); }

constexpr auto kDotShorts = [](Vec sum, Vec a, Vec b) TP_INLINE {
  return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(a, b));
};

}  // namespace tensorpress
