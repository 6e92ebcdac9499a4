// bfloat16 values, which are also the high halves of float32 ones. With the sign rotated to the
// bottom and a base taken off the exponent, the 16 bits fall into three fields:
//
//   15 14 | 13 … 8    7 6      | 5 … 1     0
//   far   | exponent  mantissa | mantissa  sign
//         |       symbol       |      noise
//
// The symbol is all that an entropy code can shrink. `far` is 0 for the 64 octaves above the base,
// so its block is nearly always a fill. Three bytes hold the noise of four values.
#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

constexpr size_t kGroup = 4 * kVecBytes;
constexpr size_t kGroupNoise = 3 * kVecBytes;

// Puts the top of the window a little above the largest sampled exponent.
uint8_t chooseBase(Bytes data) {
  constexpr int kOctavesBelowLargest = 56;
  int largest = 0;
  for (size_t at = 0; at < data.size(); at += 2 * (data.size() / 256 + 1)) {
    const int exponent = load<uint16_t>(&data[at]) >> 7 & 0xff;
    if (exponent < 0xfe) largest = std::max(largest, exponent);
  }
  return static_cast<uint8_t>(std::max(0, largest - kOctavesBelowLargest));
}

TP_INLINE inline Vec select(uint8_t mask, Vec set, Vec clear) {
  return wasm_v128_bitselect(set, clear, wasm_u8x16_splat(mask));
}

TP_INLINE inline Vec only(uint8_t mask, Vec bits) {
  return wasm_v128_and(bits, wasm_u8x16_splat(mask));
}

void splitGroup(const uint8_t* values, Vec base, uint8_t* symbols, uint8_t* noise, uint8_t* far) {
  std::array<Vec, 4> sides{};  // far in the top two bits, noise below
  unroll<4>([&](auto i) TP_INLINE {
    const VecPair pair = loadPair(values + 2 * kVecBytes * i);
    const auto [low, high] = deinterleave<1>(pair.first, pair.second);
    const Vec exponent = wasm_i8x16_sub(shiftIn(high, low), base);
    const Vec rest = shiftIn(low, high);
    storeVec(symbols + kVecBytes * i,
             select(0xfc, wasm_i16x8_shl(exponent, 2), wasm_u16x8_shr(rest, 6)));
    sides[i] = select(0xc0, exponent, rest);
  });
  Vec fars = only(0xc0, sides[3]);
  unroll<3>([&](auto i) TP_INLINE {
    storeVec(noise + kVecBytes * i, select(0xc0, wasm_i16x8_shl(sides[3], 6 - 2 * i), sides[i]));
    fars = wasm_v128_or(fars, wasm_u16x8_shr(only(0xc0, sides[i]), 6 - 2 * i));
  });
  storeVec(far, fars);
}

void joinGroup(const uint8_t* symbols, const uint8_t* noise, const uint8_t* far, Vec base,
               uint8_t* values) {
  const Vec fars = loadVec(far);
  Vec lastNoise = wasm_i8x16_splat(0);
  unroll<4>([&](auto i) TP_INLINE {
    Vec side = lastNoise;
    if constexpr (i < 3) {
      side = loadVec(noise + kVecBytes * i);
      lastNoise = wasm_v128_or(lastNoise, wasm_u16x8_shr(only(0xc0, side), 6 - 2 * i));
    }
    const Vec symbol = loadVec(symbols + kVecBytes * i);
    const Vec exponent = wasm_i8x16_add(
        select(0xc0, wasm_i16x8_shl(fars, 6 - 2 * i), wasm_u16x8_shr(symbol, 2)), base);
    const auto [first, second] =
        interleave<1>(select(0xc0, wasm_i16x8_shl(symbol, 6), side), exponent);
    const auto rotate = [](Vec bits) {
      return wasm_v128_or(wasm_u16x8_shr(bits, 1), wasm_i16x8_shl(bits, 15));
    };
    storePair(values + 2 * kVecBytes * i, {rotate(first), rotate(second)});
  });
}

}  // namespace

void encodeFloats(Bytes data, size_t columns, Writer& out) {
  const size_t groups = data.size() / (2 * kGroup);
  const uint8_t base = chooseBase(data);
  const Buffer<> symbols(groups * kGroup);
  const Buffer<> noise(groups * kGroupNoise);
  const Buffer<> far(groups * kVecBytes);
  for (size_t g = 0; g < groups; ++g) {
    splitGroup(&data[g * 2 * kGroup], wasm_u8x16_splat(base), &symbols[g * kGroup],
               &noise[g * kGroupNoise], &far[g * kVecBytes]);
  }
  out.write(Codec::Floats);
  out.byte(base);
  encodeOffsets(symbols, columns, 0xff, out);
  encodeBytes(noise, out);
  encodeBytes(far, out);
  out.append(data.subspan(groups * 2 * kGroup));
}

Status decodeFloats(BlockReader& in, MutableBytes out) {
  const size_t groups = out.size() / (2 * kGroup);
  const Vec base = wasm_u8x16_splat(in.read());
  Decoded symbols;
  Decoded noise;
  Decoded far;
  TP_TRY(in.decode(groups * kGroup, symbols));
  TP_TRY(in.decode(groups * kGroupNoise, noise));
  TP_TRY(in.decode(groups * kVecBytes, far));
  for (size_t g = 0; g < groups; ++g) {
    joinGroup(&symbols.bytes[g * kGroup], &noise.bytes[g * kGroupNoise], &far.bytes[g * kVecBytes],
              base, &out[g * 2 * kGroup]);
  }
  const MutableBytes rest = out.subspan(groups * 2 * kGroup);
  copyBytes(in.take(rest.size()), rest.data());
  return {};
}

}  // namespace tensorpress
