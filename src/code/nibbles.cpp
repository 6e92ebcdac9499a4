#include "code/nibbles.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

constexpr uint8_t kByteOfZeroNibble = 120;

}  // namespace

void packNibbles(Bytes codes, MutableBytes pairs) {
  mapGroups<2 * kVecBytes, kVecBytes>(codes, pairs, [](const uint8_t* from, uint8_t* to) {
    const auto nibbles = [](const uint8_t* bytes) TP_INLINE {
      return wasm_v128_and(wasm_i8x16_sub(loadVec(bytes), wasm_u8x16_splat(kByteOfZeroNibble)),
                           wasm_u8x16_splat(15));
    };
    const auto [even, odd] = deinterleave<1>(nibbles(from), nibbles(from + kVecBytes));
    storeVec(to, wasm_v128_or(even, wasm_i16x8_shl(odd, 4)));
  });
}

Buffer<> unpackNibbles(Bytes pairs) {
  Buffer<> codes(2 * pairs.size());
  mapGroups<kVecBytes, 2 * kVecBytes>(pairs, codes, [](const uint8_t* from, uint8_t* to) {
    const auto bytes = [](Vec nibbles) TP_INLINE {
      return wasm_i8x16_add(wasm_v128_and(nibbles, wasm_u8x16_splat(15)),
                            wasm_u8x16_splat(kByteOfZeroNibble));
    };
    const Vec both = loadVec(from);
    storePair(to, interleave<1>(bytes(both), bytes(wasm_u16x8_shr(both, 4))));
  });
  return codes;
}

Status decodeNibbles(BlockReader& in, MutableBytes out, bool holdsBase) {
  // Nested ones could double their size again and again.
  if (!in.isOutermost()) return corrupt("nibbles lie within another block");
  const Buffer<> codes = holdsBase ? unpackNibbles(out) : Buffer<>(2 * out.size());
  TP_TRY(in.decode(codes, holdsBase));
  packNibbles(codes, out);
  return {};
}

}  // namespace tensorpress
