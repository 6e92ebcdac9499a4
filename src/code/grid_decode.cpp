#include "base/simd.h"
#include "code/grid.h"

namespace tensorpress {
namespace {

// Joins each symbol, unfolded from 0, -1, 1, -2, …, with its low bits.
void joinCodes(Bytes symbols, const uint8_t* low, uint32_t shift, uint8_t* codes) {
  size_t at = 0;
  for (; at + 8 <= symbols.size(); at += 8) {
    const Vec folded = wasm_u16x8_load8x8(&symbols[at]);
    const Vec high =
        wasm_v128_xor(wasm_u16x8_shr(folded, 1), wasm_i16x8_shr(wasm_i16x8_shl(folded, 15), 15));
    const Vec code =
        shift == 0 ? high : wasm_v128_or(wasm_i16x8_shl(high, shift), wasm_u16x8_load8x8(low + at));
    storePair(codes + 4 * at,
              {wasm_i32x4_extend_low_i16x8(code), wasm_i32x4_extend_high_i16x8(code)});
  }
}

// Redoes, one by one, the escaped codes and those past the last whole vector.
Status joinEscapes(Bytes symbols, const uint8_t* low, uint32_t shift, uint8_t escape, Reader extras,
                   uint8_t* codes) {
  const auto join = [&](size_t i) {
    const auto folded =
        static_cast<uint32_t>(symbols[i] + (symbols[i] == escape ? extras.varint() : 0));
    store(codes + 4 * i, (folded >> 1 ^ (0 - (folded & 1))) << shift | (shift == 0 ? 0 : low[i]));
  };
  size_t at = 0;
  for (; at + kVecBytes <= symbols.size(); at += kVecBytes) {
    for (uint32_t hits =
             wasm_i8x16_bitmask(wasm_i8x16_eq(loadVec(&symbols[at]), wasm_u8x16_splat(escape)));
         hits != 0; hits &= hits - 1) {
      join(at + std::countr_zero(hits));
    }
  }
  for (; at < symbols.size(); ++at) join(at);
  return extras.finish();
}

}  // namespace

Status decodeGrid(BlockReader& in, MutableBytes out) {
  const auto element = in.read<Element>();
  const uint8_t predicted = in.read();
  const uint8_t shift = in.read();
  const uint8_t escape = in.read();
  const auto step = in.read<float>();
  const size_t columns = in.varint();
  const size_t extraBytes = in.varint();
  const size_t width = element == Element::Float32 ? 4 : 2;
  const size_t count = out.size() / width;
  const bool valid = element >= Element::Float16 && element <= Element::Float32 && predicted <= 1 &&
                     shift <= 8 && step > 0 && columns > 0 && columns <= count &&
                     out.size() % (columns * width) == 0 && extraBytes <= 4 * count;
  if (!valid) return corrupt("a grid has an impossible header");
  std::array<Decoded, 5> blocks;
  const std::array sizes{count / columns, columns, count, shift == 0 ? 0 : count, extraBytes};
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (sizes[i] > 0) TP_TRY(in.decode(sizes[i], blocks[i]));
  }
  const auto& [rowFactors, columnFactors, symbols, low, extras] = blocks;
  const Buffer<> wide(width == 4 ? 0 : 4 * count);
  const MutableBytes codes = width == 4 ? out : wide;
  joinCodes(symbols.bytes, low.bytes.data(), shift, codes.data());
  TP_TRY(joinEscapes(symbols.bytes, low.bytes.data(), shift, escape, Reader(extras.bytes),
                     codes.data()));
#pragma clang loop vectorize(disable) unroll(disable)
  for (size_t at = 4 * columns; predicted != 0 && at < codes.size(); at += 4) {
    store(&codes[at], load<uint32_t>(&codes[at]) + load<uint32_t>(&codes[at - 4 * columns]));
  }
  restoreWeights({element, step, rowFactors.bytes, columnFactors.bytes}, codes, out);
  return {};
}

}  // namespace tensorpress
