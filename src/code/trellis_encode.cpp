// The lossy codec of format version 2. Where codes follow the trellis, their lowest bit is not stored.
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

Planes splitCodes(std::span<const int32_t> codes, uint32_t dropped, uint32_t shift) {
  Planes planes{Buffer<>(codes.size()), Buffer<>(shift == 0 ? 0 : codes.size())};
  uint8_t* __restrict const symbols = planes.symbols.data();
  uint8_t* __restrict const low = planes.low.data();
  uint8_t lowest = 255;
  for (size_t i = 0; i < codes.size(); ++i) {
    const int32_t symbol = (codes[i] >> (dropped + shift)) + kCentreSymbol;
    symbols[i] = symbol > kZeroSymbol && symbol < 256 ? symbol : kEvenEscape;
    lowest = std::min(lowest, symbols[i]);
  }
  for (size_t i = 0; i < planes.low.size(); ++i) low[i] = codes[i] >> dropped & ((1 << shift) - 1);
  for (size_t i = 0; lowest == kEvenEscape && i < codes.size(); ++i) {
    if (symbols[i] != kEvenEscape) continue;
    const int32_t high = codes[i] >> (dropped + shift);
    if ((high & 1) != 0) symbols[i] = kOddEscape;
    planes.escapes.varint(fold(high));
  }
  return planes;
}

// A weight of 0 stays 0, even in a state whose codes are odd.
void markZeros(std::span<const int32_t> codes, size_t columns, const Planes& planes) {
  const Buffer<> states = statesOf(planes.low.size() > 0 ? planes.low : planes.symbols, columns);
  uint8_t* __restrict const symbols = planes.symbols.data();
  for (size_t i = 0; i < codes.size(); ++i) symbols[i] = (codes[i] & 1) != oddnessOf(states[i]) ? kZeroSymbol : symbols[i];
}

}  // namespace

void encodeTrellis(const Codes& codes, Writer& out) {
  const bool follows = codes.pattern != Pattern::Free;
  const bool isTransposed = codes.pattern == Pattern::TrellisAlongRows;
  const size_t columns = (isTransposed ? codes.rows : codes.columns).size();
  const Buffer<int32_t> transposed(isTransposed ? codes.values.size() : 0);
  if (isTransposed) transposeWords(codes.values.data(), codes.rows.size(), codes.columns.size(), transposed.data());
  const std::span<const int32_t> values = isTransposed ? transposed : codes.values;
  const uint32_t dropped = follows ? 1 : 0;
  const uint32_t shift = chooseShift(values, dropped);
  const Planes planes = splitCodes(values, dropped, shift);
  if (follows) markZeros(values, columns, planes);

  const Prediction& prediction = codes.prediction;
  out.write(Codec::Trellis);
  out.write(codes.type);
  out.write(codes.pattern);
  out.byte(shift);
  out.byte(prediction.units.size());
  out.write(codes.step);
  out.varint(codes.columns.size());
  out.varint(planes.escapes.size());
  for (const float unit : prediction.units) out.write(unit);
  for (const auto* bytes : {&codes.rows, &codes.columns, &prediction.rows, &prediction.columns}) {
    if (!bytes->empty()) encodeOrderZero(*bytes, out);
  }
  if (values.size() < kFewestForTrellis) {
    encodeSymbols(planes.symbols, out);
  } else {
    ClassCoder(planes.symbols, columns, follows && shift == 0 && columns >= kRansLanes).write(out);
  }
  if (shift > 0) encodeSymbols(planes.low, out);
  if (planes.escapes.size() > 0) encodeOrderZero(planes.escapes.bytes(), out);
}

}  // namespace tensorpress
