#include "code/differences.h"
#include "code/grid.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

constexpr size_t kLanes = 4;

constexpr size_t kWordsAtOnce = 1024;

// Finds the cells that words have moved to. Its constants are hidden, so that they are made once.
class CellFinder {
 public:
  struct Cells {
    Vec starts;
    Vec plainBits;  // the lowest ones, which the starts lack
  };

  explicit CellFinder(FloatLayout layout) : layout_(layout) {}

  [[nodiscard]] TP_INLINE Cells find(Vec words, Vec narrowest, Vec symbols) const {
    const Vec sizes = wasm_v128_andnot(words, signBit_);
    const Vec exponents = wasm_i32x4_max(one_, wasm_u32x4_shr(sizes, layout_.mantissaBits));
    const Vec mantissas = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(sizes, startOfOctave(exponents)));
    const Vec widths = wasm_i32x4_max(narrowest, exponents);
    const Vec cellsPerUnit =
        powersOfTwo(wasm_i32x4_max(leastPower_, wasm_i32x4_sub(exponents, widths)));
    const Vec cells =
        wasm_i32x4_add(wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_mul(mantissas, cellsPerUnit)),
                       wasm_i32x4_sub(symbols, centre_));
    const Vec crossesZero = wasm_i32x4_shr(cells, 31);
    const Vec signs = wasm_v128_and(signBit_, wasm_v128_xor(words, crossesZero));
    const Vec distances = wasm_v128_xor(cells, crossesZero);

    // From -1, where a cell is half as wide as the new value's precision.
    const Vec octaves = wasm_u32x4_shr(wasm_f32x4_convert_i32x4(distances), 23);
    const Vec plainBits =
        wasm_i32x4_min(wasm_i32x4_sub(widths, one_), wasm_i32x4_sub(fullOctave_, octaves));
    const Vec twoWidths = wasm_i32x4_trunc_sat_f32x4(powersOfTwo(wasm_i32x4_add(plainBits, one_)));
    const Vec starts = wasm_i32x4_add(startOfOctave(wasm_i32x4_sub(widths, plainBits)),
                                      wasm_u32x4_shr(wasm_i32x4_mul(distances, twoWidths), 1));

    // The cells next to 0 span many exponents.
    static_assert(kWholeWord == 0 && kSameWord == 1);
    const Vec isNextToZero = wasm_i32x4_eq(distances, zero_);
    const Vec isWhole = wasm_i32x4_eq(symbols, zero_);
    const Vec isSame = wasm_i32x4_eq(symbols, one_);
    const Vec moved = wasm_v128_or(signs, wasm_v128_andnot(starts, isNextToZero));
    const Vec counts =
        wasm_v128_bitselect(sizeBits_, wasm_i32x4_max(plainBits, zero_), isNextToZero);
    return {wasm_v128_bitselect(words, wasm_v128_andnot(moved, isWhole), isSame),
            wasm_v128_bitselect(wordBits_, wasm_v128_andnot(counts, isSame), isWhole)};
  }

 private:
  static Vec constant(uint32_t value) { return hidden(wasm_u32x4_splat(value)); }

  [[nodiscard]] TP_INLINE Vec startOfOctave(Vec exponents) const {
    return wasm_i32x4_shl(wasm_i32x4_sub(exponents, one_), layout_.mantissaBits);
  }

  // Lanes have no shifts of their own, but a float's exponent can stand in.
  [[nodiscard]] TP_INLINE Vec powersOfTwo(Vec exponents) const {
    return wasm_i32x4_shl(wasm_i32x4_add(exponents, bias_), 23);
  }

  FloatLayout layout_;
  Vec zero_ = constant(0);
  Vec one_ = constant(1);
  Vec bias_ = constant(127);
  Vec centre_ = constant(128);
  Vec leastPower_ = constant(-31);
  // Of a distance that fills the mantissa.
  Vec fullOctave_ = constant(127 + layout_.mantissaBits);
  Vec signBit_ = constant(1U << layout_.signShift);
  Vec sizeBits_ = constant(layout_.signShift);
  Vec wordBits_ = constant(layout_.signShift + 1);
};

// Moves each word as its symbol says. Both must have room for a vector more.
Status moveWords(const DifferenceScales& scales, std::span<uint32_t> words, const uint8_t* symbols,
                 Bytes plain) {
  // So that the end is checked only once for all words at once.
  const Buffer<> padded(plain.size() + 4 * kWordsAtOnce + 8);
  copyBytes(plain, padded.data());
  const uint8_t* const bits = padded.data();
  size_t bit = 0;
  const CellFinder finder(scales.layout);
  std::array<uint32_t, kWordsAtOnce> starts;
  std::array<uint32_t, kWordsAtOnce> counts;
  for (size_t at = 0; at < words.size() && bit <= 8 * plain.size();) {
    const Vec narrowest = wasm_u32x4_splat(scales.scaleOf(at / scales.columns) / 2);
    const size_t count =
        std::min({kWordsAtOnce, scales.columns - at % scales.columns, words.size() - at});
    uint32_t* const some = &words[at];
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec moves = wasm_u32x4_extend_low_u16x8(wasm_u16x8_load8x8(symbols + at + i));
      const auto cells = finder.find(loadVec(some + i), narrowest, moves);
      storeVec(&starts[i], cells.starts);
      storeVec(&counts[i], cells.plainBits);
    }
    for (size_t i = 0; i < count; ++i) {
      const uint64_t next = load<uint64_t>(bits + bit / 8) >> bit % 8;
      some[i] = starts[i] | (next & ~(~uint64_t{0} << counts[i]));
      bit += counts[i];
    }
    at += count;
  }
  return divideUp(bit, 8) == plain.size() ? Status{} : corrupt("stray bytes follow a block");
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
