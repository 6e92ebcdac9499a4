#include "code/differences.h"
#include "code/grid.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

class BitReader {
 public:
  explicit BitReader(Bytes bytes) : padded_(bytes.size() + 8), end_(8 * bytes.size()) {
    copyBytes(bytes, padded_.data());
    store<uint64_t>(&padded_[bytes.size()], 0);
  }

  // Up to 32.
  TP_INLINE uint32_t take(uint32_t count) {
    const uint64_t bits = load<uint64_t>(&padded_[std::min(at_, end_) / 8]) >> at_ % 8;
    at_ += count;
    return bits & ((uint64_t{1} << count) - 1);
  }

  [[nodiscard]] bool isUsedUp() const { return roundUp(at_, 8) == end_; }

 private:
  Buffer<> padded_;
  size_t end_;
  size_t at_ = 0;
};

constexpr size_t kLanes = 4;

// Lanes have no shifts of their own, but a float's exponent can stand in.
Vec powersOfTwo(Vec exponents) {
  return wasm_i32x4_shl(wasm_i32x4_add(exponents, wasm_i32x4_splat(127)), 23);
}

Vec bitWidthsOf(Vec values) {
  return wasm_i32x4_sub(wasm_u32x4_shr(wasm_f32x4_convert_i32x4(values), 23),
                        wasm_i32x4_splat(126));
}

// Four words but for their lowest bits, which are stored plainly.
struct Cells {
  std::array<uint32_t, kLanes> starts;
  std::array<uint32_t, kLanes> plainBits;
};

TP_INLINE inline Cells cellsOf(FloatLayout layout, Vec words, uint32_t scale, Vec symbols) {
  const Vec zero = wasm_i32x4_splat(0);
  const Vec one = wasm_i32x4_splat(1);
  const Vec signBit = wasm_u32x4_splat(1U << layout.signShift);
  const auto startOfOctave = [=](Vec exponents) {
    return wasm_i32x4_shl(wasm_i32x4_sub(exponents, one), layout.mantissaBits);
  };
  const Vec sizes = wasm_v128_andnot(words, signBit);
  const Vec exponents = wasm_i32x4_max(one, wasm_u32x4_shr(sizes, layout.mantissaBits));
  const Vec mantissas = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(sizes, startOfOctave(exponents)));
  const Vec widths = wasm_i32x4_max(wasm_u32x4_splat(scale / 2), exponents);
  const Vec cellsPerUnit =
      powersOfTwo(wasm_i32x4_max(wasm_i32x4_splat(-31), wasm_i32x4_sub(exponents, widths)));
  const Vec cells =
      wasm_i32x4_add(wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_mul(mantissas, cellsPerUnit)),
                     wasm_i32x4_sub(symbols, wasm_i32x4_splat(128)));
  const Vec crossesZero = wasm_i32x4_shr(cells, 31);
  const Vec signs = wasm_v128_and(signBit, wasm_v128_xor(words, crossesZero));
  const Vec distances = wasm_v128_xor(cells, crossesZero);

  // From -1, where a cell is half as wide as the new value's precision.
  const Vec plainBits = wasm_i32x4_min(
      wasm_i32x4_sub(widths, one),
      wasm_i32x4_sub(wasm_u32x4_splat(layout.mantissaBits + 1), bitWidthsOf(distances)));
  const Vec twoWidths = wasm_i32x4_trunc_sat_f32x4(powersOfTwo(wasm_i32x4_add(plainBits, one)));
  const Vec starts = wasm_i32x4_add(startOfOctave(wasm_i32x4_sub(widths, plainBits)),
                                    wasm_u32x4_shr(wasm_i32x4_mul(distances, twoWidths), 1));

  // The cells next to 0 span many exponents.
  const Vec isNextToZero = wasm_i32x4_eq(distances, zero);
  const Vec isWhole = wasm_i32x4_eq(symbols, wasm_i32x4_splat(kWholeWord));
  const Vec isSame = wasm_i32x4_eq(symbols, wasm_i32x4_splat(kSameWord));
  const Vec moved = wasm_v128_or(signs, wasm_v128_andnot(starts, isNextToZero));
  const Vec counts = wasm_v128_bitselect(wasm_u32x4_splat(layout.signShift),
                                         wasm_i32x4_max(plainBits, zero), isNextToZero);
  Cells result{};
  storeVec(result.starts.data(),
           wasm_v128_bitselect(words, wasm_v128_andnot(moved, isWhole), isSame));
  storeVec(result.plainBits.data(), wasm_v128_bitselect(wasm_u32x4_splat(layout.signShift + 1),
                                                        wasm_v128_andnot(counts, isSame), isWhole));
  return result;
}

// Moves each word as its symbol says. Both must have room for a vector more.
Status moveWords(const DifferenceScales& scales, std::span<uint32_t> words, const uint8_t* symbols,
                 Bytes plain) {
  BitReader bits(plain);
  const FloatLayout layout = scales.layout;
  for (size_t row = 0, at = 0; at < words.size(); ++row) {
    const uint32_t scale = scales.scaleOf(row);
    for (const size_t end = std::min(words.size(), at + scales.columns); at < end;) {
      uint32_t* const place = words.data() + at;
      const Vec moves = wasm_u32x4_extend_low_u16x8(wasm_u16x8_load8x8(symbols + at));
      const Cells cells = cellsOf(layout, loadVec(place), scale, moves);
      const size_t count = std::min(kLanes, end - at);
      unroll<kLanes>([&](auto i) TP_INLINE {
        if (i < count) place[i] = cells.starts[i] | bits.take(cells.plainBits[i]);
      });
      at += count;
    }
  }
  return bits.isUsedUp() ? Status{} : corrupt("stray bytes follow a block");
}

}  // namespace

void widenWords(Bytes floats, FloatLayout layout, uint32_t* words) {
  if (layout.signShift == 31) {
    std::memcpy(words, floats.data(), floats.size());
    return;
  }
  const MutableBytes wide = asBytes(std::span(words, floats.size() / 2));
  mapGroups<kVecBytes, 2 * kVecBytes>(floats, wide, [](const uint8_t* from, uint8_t* to) {
    storePair(to, interleave<2>(loadVec(from), wasm_i32x4_splat(0)));
  });
}

Buffer<> classesOfDifferences(std::span<const uint32_t> base, const DifferenceScales& scales) {
  Buffer<> classes(base.size() + kVecBytes);
  const FloatLayout layout = scales.layout;
  const Vec signBit = wasm_u32x4_splat(1U << layout.signShift);
  const Vec last = wasm_i16x8_splat(static_cast<int16_t>(scales.classes - 1));
  for (size_t row = 0, at = 0; at < base.size(); ++row, at += scales.columns) {
    const uint32_t scale = scales.scaleOf(row);
    const Vec narrowest = wasm_u32x4_splat(std::max(1U, scale / 2));
    const auto four = [&](const uint8_t* words) TP_INLINE {
      const Vec exponents =
          wasm_u32x4_shr(wasm_v128_andnot(loadVec(words), signBit), layout.mantissaBits);
      return wasm_i32x4_add(wasm_i32x4_shl(wasm_i32x4_max(narrowest, exponents), 1),
                            wasm_u32x4_splat(1 - scale));
    };
    const size_t count = std::min(scales.columns, base.size() - at);
    mapGroups<2 * kVecBytes, 8>(
        asBytes(base.subspan(at, count)), {&classes[at], count},
        [&](const uint8_t* from, uint8_t* to) TP_INLINE {
          const Vec wide = wasm_i16x8_narrow_i32x4(four(from), four(from + kVecBytes));
          const Vec eight = wasm_i16x8_shl(wasm_i16x8_min(last, wide), kStateBits);
          wasm_v128_store64_lane(to, wasm_u8x16_narrow_i16x8(eight, eight), 0);
        });
  }
  return classes;
}

Status decodeDifferences(BlockReader& in, MutableBytes out) {
  const auto type = in.read<Element>();
  const size_t width = widthOfWeight(type);
  DifferenceScales scales{FloatLayout(type), in.varint(), in.read(), in.read<uint16_t>()};
  if (width < 2 || out.size() % width != 0 || scales.columns == 0)
    return corrupt("a block has an impossible header");
  const Buffer<uint32_t> padded(out.size() / width + kLanes);
  const std::span<uint32_t> words = padded.first(out.size() / width);
  widenWords(out, scales.layout, words.data());
  Decoded rows;
  TP_TRY(in.decode(divideUp(words.size(), scales.columns), rows));
  scales.rows = rows.bytes;
  const Buffer<> symbols(words.size() + kVecBytes);
  const Buffer<> classes = classesOfDifferences(words, scales);
  TP_TRY(decodeClassified(in, {classes, scales.classes}, symbols.first(words.size())));
  TP_TRY(moveWords(scales, words, symbols.data(), in.take(in.varint())));
  if (width == 4) {
    std::memcpy(out.data(), words.data(), out.size());
    return {};
  }
  mapGroups<2 * kVecBytes, kVecBytes>(asBytes(words), out, [](const uint8_t* from, uint8_t* to) {
    storeVec(to, deinterleave<2>(loadVec(from), loadVec(from + kVecBytes)).first);
  });
  return {};
}

}  // namespace tensorpress
