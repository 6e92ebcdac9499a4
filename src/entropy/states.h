// The trellis: a machine of eight states, which the lowest bit of each symbol moves on. One runs
// down each column of a matrix, from state 0.
#pragma once

#include "base/simd.h"

namespace tensorpress {

// By twice the state, plus the bit. It is a shift register with feedback, with the states so
// numbered that the odd ones of the two sets of codes come last.
constexpr std::array<uint8_t, 16> kNextState{0, 1, 5, 4, 1, 0, 4, 5, 2, 3, 7, 6, 3, 2, 6, 7};

constexpr uint8_t kStateBits = 3;

// Whether codes in this state are odd.
constexpr uint8_t oddnessOf(uint8_t state) { return state >> 2; }

// Bits above a state's own are ignored.
TP_INLINE inline Vec nextStates(Vec table, Vec states, Vec symbols) {
  const Vec doubled = wasm_v128_and(wasm_i8x16_add(states, states), wasm_u8x16_splat(14));
  return wasm_i8x16_swizzle(table,
                            wasm_v128_or(doubled, wasm_v128_and(symbols, wasm_u8x16_splat(1))));
}

// The state in which each symbol is met. There must be a whole row or more.
Buffer<> statesOf(Bytes symbols, size_t columns);

}  // namespace tensorpress
