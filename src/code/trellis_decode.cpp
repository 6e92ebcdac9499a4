#include "code/classes.h"
#include "code/grid.h"
#include "entropy/states.h"
#include "tensor/transpose.h"

namespace tensorpress {
namespace {

// What the codes are joined from. Each has a byte for every code, or none.
struct Planes {
  Bytes symbols;
  Bytes low;
  Bytes states;
  uint32_t shift;

  [[nodiscard]] Planes slice(size_t start, size_t count) const {
    const auto of = [=](Bytes plane) {
      return plane.empty() ? plane : plane.subspan(start, count);
    };
    return {of(symbols), of(low), of(states), shift};
  }
};

// Returns which of the 16 from `at` on are escaped or zero, and so came out wrong.
uint32_t joinSixteen(const Planes& planes, size_t at, uint8_t* codes) {
  const Vec symbols = loadVec(&planes.symbols[at]);
  const Vec high = wasm_v128_xor(symbols, wasm_u8x16_splat(kCentreSymbol));
  const Vec zero = wasm_i32x4_splat(0);
  const VecPair low = interleave<1>(planes.low.empty() ? zero : loadVec(&planes.low[at]), zero);
  const Vec isOdd = planes.states.empty()
                        ? zero
                        : wasm_i8x16_gt(loadVec(&planes.states[at]), wasm_i8x16_splat(3));
  const VecPair odd = interleave<1>(wasm_i8x16_neg(isOdd), zero);
  // A code is 1 or 2 times its number, plus its oddness.
  const Vec factors = wasm_i32x4_splat(planes.states.empty() ? 0x10001 : 0x10002);
  const auto eight = [&](Vec upper, Vec lower, Vec oddness, uint8_t* to) TP_INLINE {
    const VecPair terms =
        interleave<2>(wasm_v128_or(wasm_i16x8_shl(upper, planes.shift), lower), oddness);
    storePair(to, {wasm_i32x4_dot_i16x8(terms.first, factors),
                   wasm_i32x4_dot_i16x8(terms.second, factors)});
  };
  eight(wasm_i16x8_extend_low_i8x16(high), low.first, odd.first, codes + 4 * at);
  eight(wasm_i16x8_extend_high_i8x16(high), low.second, odd.second, codes + 4 * at + 2 * kVecBytes);
  return wasm_i8x16_bitmask(wasm_u8x16_le(symbols, wasm_u8x16_splat(kZeroSymbol)));
}

uint32_t joinOne(const Planes& planes, size_t at, Reader& escapes) {
  const uint8_t symbol = planes.symbols[at];
  if (symbol == kZeroSymbol) return 0;
  const auto folded =
      static_cast<uint32_t>(symbol < kZeroSymbol ? escapes.varint() : fold(symbol - kCentreSymbol));
  const uint32_t number = (folded >> 1 ^ (0 - (folded & 1))) << planes.shift |
                          (planes.low.empty() ? 0 : planes.low[at]);
  return planes.states.empty() ? number : 2 * number + oddnessOf(planes.states[at]);
}

void joinCodes(const Planes planes, Reader& escapes, uint8_t* codes) {
  const size_t count = planes.symbols.size();
  for (size_t at = 0; at < count; at += kVecBytes) {
    uint32_t left =
        at + kVecBytes <= count ? joinSixteen(planes, at, codes) : (1U << (count - at)) - 1;
    for (; left != 0; left &= left - 1) {
      const size_t i = at + std::countr_zero(left);
      store(codes + 4 * i, joinOne(planes, i, escapes));
    }
  }
}

// Adds each guess's offsetOfGuess, but not to a zero. All must have room for a vector more.
void addOffsets(const int32_t* guesses, Pattern pattern, Bytes symbols, uint8_t* codes) {
  const Vec codesPerUnit = wasm_i32x4_splat(offsetOfGuess(1 << 3, pattern));
  const Vec zeroSymbol = hidden(wasm_i32x4_splat(kZeroSymbol));
  for (size_t i = 0; i < symbols.size(); i += 4) {
    const Vec four = wasm_u32x4_extend_low_u16x8(wasm_u16x8_load8x8(symbols.data() + i));
    const Vec offsets = wasm_i32x4_mul(wasm_i32x4_shr(loadVec(guesses + i), 3), codesPerUnit);
    storeVec(codes + 4 * i,
             wasm_i32x4_add(loadVec(codes + 4 * i),
                            wasm_v128_andnot(offsets, wasm_i32x4_eq(four, zeroSymbol))));
  }
}

// A band of lines at a time, as a whole piece of int32 codes would take up to four times its size.
// `guesses` is null without a base.
Status restoreInBands(const Grid& grid, Pattern pattern, const Planes& planes, Reader escapes,
                      const int32_t* guesses, MutableBytes out) {
  constexpr size_t kBandValues = 1 << 16;
  constexpr size_t kFewestLines = 64;  // to pay for a section's setup
  const bool linesAreColumns = pattern == Pattern::TrellisAlongRows;
  const size_t length = (linesAreColumns ? grid.rows : grid.columns).size();
  const size_t lines = planes.symbols.size() / length;
  const size_t bandLines = std::min(lines, roundUp(divideUp(kBandValues, length), kFewestLines));
  const Buffer<> joined(4 * bandLines * length + kVecBytes);
  const Buffer<> transposed(linesAreColumns ? joined.size() : 0);
  for (size_t first = 0; first < lines; first += bandLines) {
    const size_t count = std::min(bandLines, lines - first);
    const Planes band = planes.slice(first * length, count * length);
    joinCodes(band, escapes, joined.data());
    if (guesses != nullptr)
      addOffsets(guesses + first * length, pattern, band.symbols, joined.data());
    if (linesAreColumns) {
      transposeWords(joined.data(), count, length, transposed.data());
      restoreSection(grid, {0, length, first, count}, transposed.data(), out);
    } else {
      restoreSection(grid, {first, count, 0, length}, joined.data(), out);
    }
  }
  return escapes.finish();
}

// Whether each weight is its code, as in a model that is restored to int8 or int4.
bool holdsIntegerWeights(const Grid& grid) {
  const auto areUnits = [](Bytes factors) {
    return factors.size() >= kVecBytes &&
           std::ranges::all_of(factors, [](uint8_t factor) { return factor == kUnitFactor; });
  };
  return widthOfWeight(grid.type) == 1 && grid.step == 1 && grid.units.empty() &&
         areUnits(grid.rows) && areUnits(grid.columns);
}

// What restoreInBands gives for such a grid, without the way through floats.
Status restoreIntegerWeights(const Grid& grid, Pattern pattern, const Planes planes, Reader escapes,
                             MutableBytes out) {
  const Buffer<> transposed(pattern == Pattern::TrellisAlongRows ? out.size() : 0);
  uint8_t* const codes = transposed.size() > 0 ? transposed.data() : out.data();
  const uint8_t zero = grid.type == Element::Uint8 ? 128 : 0;
  const Vec zeros = hidden(wasm_u8x16_splat(zero));
  const Vec centre = hidden(wasm_u8x16_splat(kCentreSymbol));
  const Vec zeroSymbol = hidden(wasm_u8x16_splat(kZeroSymbol));
  const Vec lastEvenState = hidden(wasm_i8x16_splat(3));
  const auto sixteen = [&](size_t at) TP_INLINE {
    const Vec symbols = loadVec(&planes.symbols[at]);
    Vec code = wasm_v128_xor(symbols, centre);
    if (!planes.states.empty()) {
      const Vec isOdd = wasm_i8x16_gt(loadVec(&planes.states[at]), lastEvenState);
      code = wasm_i8x16_add_sat(code, wasm_i8x16_sub_sat(code, isOdd));
    }
    storeVec(codes + at, wasm_v128_xor(code, zeros));
    return wasm_i8x16_bitmask(wasm_u8x16_le(symbols, zeroSymbol));
  };
  for (size_t at = 0; at < out.size(); at += kVecBytes) {
    uint32_t left = at + kVecBytes <= out.size() ? sixteen(at) : (1U << (out.size() - at)) - 1;
    for (; left != 0; left &= left - 1) {
      const size_t i = at + std::countr_zero(left);
      codes[i] = std::clamp(static_cast<int32_t>(joinOne(planes, i, escapes)), -128, 127) ^ zero;
    }
  }
  if (codes != out.data()) transposeBytes(codes, grid.columns.size(), grid.rows.size(), out.data());
  return escapes.finish();
}

}  // namespace

Status decodeTrellis(BlockReader& in, MutableBytes out, bool isFromBase) {
  const auto element = in.read<Element>();
  const auto pattern = in.read<Pattern>();
  const uint8_t shift = in.read();
  const size_t components = in.read();
  const auto step = in.read<float>();
  const size_t columns = in.varint();
  const size_t escapeBytes = in.varint();
  const size_t width = widthOfWeight(element);
  const size_t count = width == 0 ? 0 : out.size() / width;
  const bool valid = pattern != Pattern::LikeRowAbove && pattern <= Pattern::TrellisAlongRows &&
                     shift <= (isFromBase ? 0 : 8) && step > 0 && columns > 0 && columns <= count &&
                     out.size() % (columns * width) == 0 && escapeBytes <= 4 * count &&
                     components <= std::min({kMostComponents, columns, count / columns});
  if (!valid) return corrupt("a block has an impossible header");
  const size_t rows = count / columns;
  std::array<float, kMostComponents> units{};
  for (size_t k = 0; k < components; ++k) units[k] = in.read<float>();
  std::array<Decoded, 7> blocks;
  const std::array sizes{rows,
                         columns,
                         components * rows,
                         components * columns,
                         shift == 0 ? 0 : count,
                         escapeBytes,
                         isFromBase ? 0 : count};
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (sizes[i] > 0) TP_TRY(in.decode(sizes[i], blocks[i]));
  }
  auto& [rowFactors, columnFactors, predictionRows, predictionColumns, low, escapes, symbols] =
      blocks;
  const Grid grid{element,
                  step,
                  rowFactors.bytes,
                  columnFactors.bytes,
                  std::span(units).first(components),
                  predictionRows.bytes,
                  predictionColumns.bytes};
  const bool isTransposed = pattern == Pattern::TrellisAlongRows;
  const size_t chains = pattern == Pattern::Free ? 0 : (isTransposed ? rows : columns);

  Buffer<int32_t> guesses;
  if (isFromBase) {
    guesses = guessCodes(grid, pattern, in.read<float>(), out);
    symbols.storage = Buffer<>(count + kVecBytes);
    symbols.bytes = symbols.storage.first(count);
    const Buffer<> classes = classesOfGuesses(guesses.first(count), chains);
    TP_TRY(decodeClassified(in, {classes, kMostClasses, chains < kRansLanes ? 0 : chains},
                            symbols.storage.first(count)));
  }
  const Buffer<> states =
      chains == 0 ? Buffer<>() : statesOf((shift == 0 ? symbols : low).bytes, chains);
  const Planes planes{symbols.bytes, low.bytes, states, shift};
  if (!isFromBase && shift == 0 && holdsIntegerWeights(grid))
    return restoreIntegerWeights(grid, pattern, planes, Reader(escapes.bytes), out);
  return restoreInBands(grid, pattern, planes, Reader(escapes.bytes), guesses.data(), out);
}

}  // namespace tensorpress
