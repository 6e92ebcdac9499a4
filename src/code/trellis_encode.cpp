// The lossy codec of format version 2. Where codes follow the trellis, their lowest bit is not
// stored.
#include <cmath>
#include <functional>

#include "code/classes.h"
#include "code/grid.h"
#include "entropy/states.h"
#include "tensor/transpose.h"

namespace tensorpress {
namespace {

struct Planes {
  Buffer<> symbols;
  Buffer<> low;
  Writer escapes;
};

// The lowest byte of `change(code)`, for each code.
template <class Change>
Buffer<> bytesOfCodes(std::span<const int32_t> codes, Change change) {
  Buffer<> bytes(codes.size());
  mapGroups<4 * kVecBytes, kVecBytes>(
      asBytes(codes), bytes, [&](const uint8_t* from, uint8_t* to) TP_INLINE {
        const auto four = [&](size_t i) TP_INLINE {
          return wasm_v128_and(change(loadVec(from + i * kVecBytes)), wasm_i32x4_splat(255));
        };
        storeVec(to, wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(four(0), four(1)),
                                             wasm_i16x8_narrow_i32x4(four(2), four(3))));
      });
  return bytes;
}

// A weight of 0 stays 0, even in a state whose codes are odd.
void markZeros(std::span<const int32_t> codes, size_t chains, const Planes& planes) {
  const Buffer<> states = statesOf(planes.low.size() > 0 ? planes.low : planes.symbols, chains);
  const Buffer<> lowest = bytesOfCodes(codes, std::identity());
  const uint8_t* const bits = lowest.data();
  const uint8_t* const met = states.data();
  uint8_t* __restrict const symbols = planes.symbols.data();
  for (size_t i = 0; i < codes.size(); ++i) {
    const auto isZero = static_cast<uint8_t>(0 - ((bits[i] ^ oddnessOf(met[i])) & 1));
    symbols[i] = (symbols[i] & ~isZero) | (kZeroSymbol & isZero);
  }
}

// `chains` is 0 off the trellis.
Planes splitCodes(std::span<const int32_t> codes, size_t chains, uint32_t shift) {
  const uint32_t dropped = chains > 0 ? 1 : 0;
  Planes planes{bytesOfCodes(codes, [=](Vec code) TP_INLINE {
    const Vec symbol =
        wasm_i32x4_add(wasm_i32x4_shr(code, dropped + shift), wasm_i32x4_splat(kCentreSymbol));
    const Vec fits = wasm_v128_and(wasm_i32x4_gt(symbol, wasm_i32x4_splat(kZeroSymbol)),
                                   wasm_i32x4_lt(symbol, wasm_i32x4_splat(256)));
    return wasm_v128_and(symbol, wasm_v128_or(fits, wasm_i32x4_splat(kOddEscape)));
  })};
  if (shift > 0) {
    planes.low = bytesOfCodes(codes, [=](Vec code) TP_INLINE {
      return wasm_v128_and(wasm_i32x4_shr(code, dropped), wasm_i32x4_splat((1 << shift) - 1));
    });
  }
  if (chains > 0) markZeros(codes, chains, planes);
  uint8_t lowest = 255;
  for (const uint8_t symbol : planes.symbols) lowest = std::min(lowest, symbol);
  for (size_t i = 0; lowest < kZeroSymbol && i < codes.size(); ++i) {
    if (planes.symbols[i] < kZeroSymbol) planes.escapes.varint(fold(codes[i] >> (dropped + shift)));
  }
  return planes;
}

size_t chainsOf(const Codes& codes) {
  if (codes.pattern == Pattern::Free) return 0;
  return (codes.pattern == Pattern::TrellisAlongRows ? codes.rows : codes.columns).size();
}

// A copy in which chains run down the columns.
Buffer<int32_t> inStoredOrder(const Codes& codes) {
  Buffer<int32_t> values(codes.values.size());
  if (codes.pattern == Pattern::TrellisAlongRows) {
    transposeWords(codes.values.data(), codes.rows.size(), codes.columns.size(), values.data());
  } else {
    std::ranges::copy(codes.values, values.begin());
  }
  return values;
}

void writeAllButSymbols(Codec codec, const Codes& codes, uint32_t shift, const Planes& planes,
                        Writer& out) {
  const Prediction& prediction = codes.prediction;
  out.write(codec);
  out.write(codes.type);
  out.write(codes.pattern);
  out.byte(shift);
  out.byte(prediction.units.size());
  out.write(codes.step);
  out.varint(codes.columns.size());
  out.varint(planes.escapes.size());
  for (const float unit : prediction.units) out.write(unit);
  for (const auto* bytes : {&codes.rows, &codes.columns, &prediction.rows, &prediction.columns}) {
    if (!bytes->empty()) encodeBytes(*bytes, out);
  }
  if (shift > 0) encodeSymbols(planes.low, out);
  if (planes.escapes.size() > 0) encodeOrderZero(planes.escapes.bytes(), out);
}

// The factor that takes the base's weights closest to the restored ones.
float gainOf(Element type, Bytes restored, Bytes base) {
  const size_t count = base.size() / widthOfWeight(type);
  const Buffer<> now(4 * count);
  const Buffer<> before(4 * count);
  widenWeights(type, restored, now);
  widenWeights(type, base, before);
  double product = 0;
  double square = 0;
  for (size_t at = 0; at < now.size(); at += 4 * (count / 16384 | 1)) {
    const double value = load<float>(&before[at]);
    product += value * load<float>(&now[at]);
    square += value * value;
  }
  return std::abs(product) < 0x1p100 * square ? static_cast<float>(product / square) : 1;
}

}  // namespace

void encodeTrellis(const Codes& codes, Writer& out) {
  const size_t chains = chainsOf(codes);
  const bool isTransposed = codes.pattern == Pattern::TrellisAlongRows;
  const Buffer<int32_t> copy = isTransposed ? inStoredOrder(codes) : Buffer<int32_t>();
  const std::span<const int32_t> values = isTransposed ? copy : codes.values;
  const uint32_t shift = chooseShift(values, chains > 0 ? 1 : 0);
  const Planes planes = splitCodes(values, chains, shift);
  writeAllButSymbols(Codec::Trellis, codes, shift, planes, out);
  if (values.size() < kFewestForTrellis) return encodeSymbols(planes.symbols, out);
  encodeClasses(planes.symbols, chains > 0 ? chains : codes.columns.size(),
                shift == 0 && chains >= kRansLanes, INFINITY, out);
}

bool encodeTrellisFromBase(const Codes& codes, Bytes restored, Bytes base, Writer& out) {
  if (codes.pattern == Pattern::LikeRowAbove ||
      codes.values.size() < 2 * kMostClasses * kFewestPerTable)
    return false;
  const size_t chains = chainsOf(codes);
  const float gain = gainOf(codes.type, restored, base);
  const Buffer<int32_t> guesses = guessCodes(gridOf(codes), codes.pattern, gain, base);
  const Buffer<int32_t> values = inStoredOrder(codes);
  for (size_t i = 0; i < values.size(); ++i) values[i] -= offsetOfGuess(guesses[i], codes.pattern);
  const Planes planes = splitCodes(values, chains, 0);
  writeAllButSymbols(Codec::TrellisFromBase, codes, 0, planes, out);
  out.write(gain);
  const Buffer<> classes = classesOfGuesses(guesses.first(values.size()), chains);
  TableCoder(planes.symbols, {classes, kMostClasses, chains < kRansLanes ? 0 : chains}).write(out);
  return true;
}

}  // namespace tensorpress
