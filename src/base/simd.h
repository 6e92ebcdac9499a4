#pragma once

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#else
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>
#endif

#include <array>
#include <cstddef>
#include <utility>

#include "base/memory.h"

#define TP_INLINE __attribute__((always_inline))

namespace tensorpress {

using Vec = v128_t;
constexpr size_t kVecBytes = 16;

inline Vec loadVec(const void* from) { return wasm_v128_load(from); }
inline void storeVec(void* to, Vec value) { wasm_v128_store(to, value); }

template <class T>
std::array<T, kVecBytes / sizeof(T)> lanesOf(Vec value) {
  return load<std::array<T, kVecBytes / sizeof(T)>>(&value);
}

// Hides a constant from the compilers. Knowing it, LLVM may pick an unsigned operation that x86
// lacks, and V8 may build it anew in each turn of a loop.
inline Vec hidden(Vec constant) {
  const volatile Vec kept = constant;
  return kept;
}

// Runs `step(index)` for 0 to N - 1 with a constant index, so that arrays stay in registers.
template <size_t N, class Step>
TP_INLINE constexpr void unroll(Step step) {
  [&]<size_t... I>(std::index_sequence<I...>) TP_INLINE {
    (step(std::integral_constant<size_t, I>{}), ...);
  }(std::make_index_sequence<N>{});
}

// Four words, each from where `addressOf(lane)` points.
template <class AddressOf>
TP_INLINE inline Vec gatherWords(AddressOf addressOf) {
  Vec words = wasm_v128_load32_zero(addressOf(std::integral_constant<size_t, 0>{}));
  words = wasm_v128_load32_lane(addressOf(std::integral_constant<size_t, 1>{}), words, 1);
  words = wasm_v128_load32_lane(addressOf(std::integral_constant<size_t, 2>{}), words, 2);
  return wasm_v128_load32_lane(addressOf(std::integral_constant<size_t, 3>{}), words, 3);
}

// Shifts each byte left by one, and fills in the top bit of `carry`'s.
TP_INLINE inline Vec shiftIn(Vec bits, Vec carry) {
  return wasm_i8x16_sub(wasm_i8x16_add(bits, bits), wasm_i8x16_lt(carry, wasm_i8x16_splat(0)));
}

struct VecPair {
  Vec first;
  Vec second;
};

// a0 a1 … and b0 b1 … become a0 b0 a1 b1 …, in lanes of `Width` bytes.
template <size_t Width>
VecPair interleave(Vec a, Vec b) {
  if constexpr (Width == 1) {
    return {wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
            wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
  } else if constexpr (Width == 2) {
    return {wasm_i16x8_shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11),
            wasm_i16x8_shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15)};
  } else if constexpr (Width == 4) {
    return {wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), wasm_i32x4_shuffle(a, b, 2, 6, 3, 7)};
  } else {
    return {wasm_i64x2_shuffle(a, b, 0, 2), wasm_i64x2_shuffle(a, b, 1, 3)};
  }
}

// The inverse: the even lanes, then the odd ones. Narrowing beats a general shuffle on x86.
template <size_t Width>
VecPair deinterleave(Vec a, Vec b) {
  if constexpr (Width == 1) {
    const Vec low = wasm_i16x8_splat(0xff);
    return {wasm_u8x16_narrow_i16x8(wasm_v128_and(a, low), wasm_v128_and(b, low)),
            wasm_u8x16_narrow_i16x8(wasm_u16x8_shr(a, 8), wasm_u16x8_shr(b, 8))};
  } else if constexpr (Width == 2) {
    const Vec low = wasm_i32x4_splat(0xffff);
    return {wasm_u16x8_narrow_i32x4(wasm_v128_and(a, low), wasm_v128_and(b, low)),
            wasm_u16x8_narrow_i32x4(wasm_u32x4_shr(a, 16), wasm_u32x4_shr(b, 16))};
  } else if constexpr (Width == 4) {
    return {wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7)};
  } else {
    return interleave<8>(a, b);
  }
}

// A tile is four rows of four words.
TP_INLINE inline std::array<Vec, 4> transposeTile(std::array<Vec, 4> rows) {
  const VecPair upper = interleave<4>(rows[0], rows[1]);
  const VecPair lower = interleave<4>(rows[2], rows[3]);
  const VecPair left = interleave<8>(upper.first, lower.first);
  const VecPair right = interleave<8>(upper.second, lower.second);
  return {left.first, left.second, right.first, right.second};
}

inline VecPair loadPair(const uint8_t* from) { return {loadVec(from), loadVec(from + kVecBytes)}; }

inline void storePair(uint8_t* to, VecPair pair) {
  storeVec(to, pair.first);
  storeVec(to + kVecBytes, pair.second);
}

// Runs `kernel(from, to)`, which turns `InBytes` into `OutBytes`, over all of `in`. The last,
// partial group goes through padded copies, so a kernel needs no scalar twin.
template <size_t InBytes, size_t OutBytes, class Kernel>
TP_INLINE inline void mapGroups(Bytes in, MutableBytes out, Kernel kernel) {
  const size_t groups = std::min(in.size() / InBytes, out.size() / OutBytes);
  for (size_t i = 0; i < groups; ++i) kernel(in.data() + i * InBytes, out.data() + i * OutBytes);
  const MutableBytes rest = out.subspan(groups * OutBytes);
  if (rest.empty()) return;
  std::array<uint8_t, InBytes> from{};
  std::array<uint8_t, OutBytes> to{};
  copyBytes(in.subspan(groups * InBytes), from.data());
  kernel(from.data(), to.data());
  copyBytes(Bytes(to).first(rest.size()), rest.data());
}

}  // namespace tensorpress
