// Bytes whose lowest bits are noise, as in int8 weights, with those bits kept aside. What is left
// has shorter Huffman codes, of which one look-up decodes several.
#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

// One vector holds one low bit of each byte of a group.
constexpr size_t kGroup = 8 * kVecBytes;

void splitGroup(const uint8_t* bytes, size_t bits, uint8_t* high, uint8_t* planes) {
  std::array<Vec, 8> rows{};
  unroll<8>([&](auto i) TP_INLINE { rows[i] = loadVec(bytes + kVecBytes * i); });
  for (size_t bit = bits; bit-- > 0;) {
    Vec plane = wasm_i8x16_splat(0);
    unroll<8>([&](auto i) TP_INLINE {
      plane =
          wasm_v128_or(wasm_i8x16_add(plane, plane), wasm_v128_and(rows[i], wasm_i8x16_splat(1)));
      rows[i] = wasm_u8x16_shr(rows[i], 1);
    });
    storeVec(planes + kVecBytes * bit, plane);
  }
  unroll<8>([&](auto i) TP_INLINE { storeVec(high + kVecBytes * i, rows[i]); });
}

void joinGroup(const uint8_t* planes, size_t bits, uint8_t* bytes) {
  std::array<Vec, 8> rows{};
  unroll<8>([&](auto i) TP_INLINE { rows[i] = loadVec(bytes + kVecBytes * i); });
  for (size_t bit = 0; bit < bits; ++bit) {
    Vec plane = loadVec(planes + kVecBytes * bit);
    unroll<8>([&](auto i) TP_INLINE {
      rows[i] = shiftIn(rows[i], plane);
      plane = wasm_i8x16_add(plane, plane);
    });
  }
  unroll<8>([&](auto i) TP_INLINE { storeVec(bytes + kVecBytes * i, rows[i]); });
}

}  // namespace

void encodeLowBits(Bytes data, size_t bits, const HuffmanTable& table, Writer& out) {
  const size_t groups = data.size() / kGroup;
  const Buffer<> high(groups * kGroup);
  out.write(Codec::LowBits);
  out.byte(bits);
  uint8_t* const planes = out.extend(groups * bits * kVecBytes);
  for (size_t g = 0; g < groups; ++g)
    splitGroup(&data[g * kGroup], bits, &high[g * kGroup], planes + g * bits * kVecBytes);
  out.append(data.subspan(high.size()));
  encodeHuffman(high, table, out);
}

Status decodeLowBits(BlockReader& in, MutableBytes out) {
  const size_t bits = in.read();
  if (bits == 0 || bits > 7) return corrupt("a byte has no such number of low bits");
  const size_t groups = out.size() / kGroup;
  const Bytes planes = in.take(groups * bits * kVecBytes);
  copyBytes(in.take(out.size() % kGroup), out.data() + groups * kGroup);
  TP_TRY(in.decode(out.first(groups * kGroup)));
  for (size_t g = 0; g < groups; ++g)
    joinGroup(&planes[g * bits * kVecBytes], bits, &out[g * kGroup]);
  return {};
}

}  // namespace tensorpress
