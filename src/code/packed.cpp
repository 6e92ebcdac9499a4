// Symbols of 1, 2 or 4 bits, several to a byte, the first lowest.
#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

Buffer<> joinPairs(Bytes symbols, size_t bits) {
  Buffer<> pairs(divideUp(symbols.size(), 2));
  mapGroups<2 * kVecBytes, kVecBytes>(symbols, pairs, [=](const uint8_t* from, uint8_t* to) {
    const auto [even, odd] = deinterleave<1>(loadVec(from), loadVec(from + kVecBytes));
    storeVec(to, wasm_v128_or(even, wasm_i16x8_shl(odd, bits)));
  });
  return pairs;
}

void splitPairs(Bytes pairs, size_t bits, MutableBytes symbols) {
  const Vec mask = wasm_u8x16_splat((1U << bits) - 1);
  mapGroups<kVecBytes, 2 * kVecBytes>(pairs, symbols, [=](const uint8_t* from, uint8_t* to) {
    const Vec both = loadVec(from);
    const Vec odd = wasm_u16x8_shr(both, bits);
    storePair(to, interleave<1>(wasm_v128_and(both, mask), wasm_v128_and(odd, mask)));
  });
}

Status unpack(BlockReader& in, size_t bits, MutableBytes out) {
  if (bits == 8) return in.decode(out);
  const Buffer<> pairs(divideUp(out.size(), 2));
  TP_TRY(unpack(in, 2 * bits, pairs));
  splitPairs(pairs, bits, out);
  return {};
}

}  // namespace

void encodePacked(Bytes data, size_t bits, Writer& out) {
  out.write(Codec::Packed);
  out.byte(bits);
  Buffer<> packed = joinPairs(data, bits);
  for (size_t joined = 2 * bits; joined < 8; joined *= 2) packed = joinPairs(packed, joined);
  encodeBytes(packed, out);
}

Status decodePacked(BlockReader& in, MutableBytes out) {
  const size_t bits = in.read();
  if (bits != 1 && bits != 2 && bits != 4) return corrupt("packed symbols have an impossible size");
  return unpack(in, bits, out);
}

}  // namespace tensorpress
