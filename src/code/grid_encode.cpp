// Codes become byte symbols that Huffman coding takes to within 0.05 bit of their entropy: wide
// codes shed low bits that are noise, rare ones escape, and narrow ones are left to be paired.
#include "code/grid.h"

namespace tensorpress {
namespace {

// A symbol rarer than the longest code allows for would take code space from the others.
uint8_t chooseEscape(Bytes symbols) {
  const Histogram counts = countBytes(symbols);
  const bool paired = entropyOf(counts) < kPairsPayBelowBits;
  const size_t rare = symbols.size() / (paired ? 128 : 2048);
  size_t escape = 255;
  while (escape > 1 && counts[escape - 1] <= rare) --escape;
  return paired ? std::min<size_t>(escape, 15) : escape;
}

Buffer<int32_t> lessRowAbove(const Codes& codes) {
  const size_t columns = codes.columns.size();
  Buffer<int32_t> differences(codes.values.size());
  for (size_t i = 0; i < differences.size(); ++i)
    differences[i] = codes.values[i] - (i < columns ? 0 : codes.values[i - columns]);
  return differences;
}

}  // namespace

uint32_t chooseShift(std::span<const int32_t> codes, uint32_t dropped) {
  // The largest median of the folded codes for each shift but the last.
  constexpr std::array<std::pair<uint32_t, uint32_t>, 3> kShifts{{{0, 24}, {2, 96}, {4, 1024}}};
  const size_t stride = codes.size() / 512 | 1;
  for (const auto& [shift, median] : kShifts) {
    size_t below = 0;
    for (size_t i = 0; i < codes.size(); i += stride)
      below += fold(codes[i] >> dropped) <= median ? 1 : 0;
    if (2 * below * stride >= codes.size()) return shift;
  }
  return 8;
}

void encodeCodes(const Codes& codes, Writer& out) {
  const bool isSmall = codes.pattern == Pattern::Free && codes.prediction.units.empty() &&
                       codes.values.size() < kFewestForTrellis;
  if ((isSmall && Elements{codes.type}.isFloat()) || codes.pattern == Pattern::LikeRowAbove)
    return encodeGrid(codes, out);
  encodeTrellis(codes, out);
}

void restoreCodes(const Codes& codes, MutableBytes weights) {
  restoreWeights(gridOf(codes), asBytes(std::span(codes.values)), weights);
}

Grid gridOf(const Codes& codes) {
  const auto& [units, rows, columns] = codes.prediction;
  return {codes.type, codes.step, codes.rows, codes.columns, units, rows, columns};
}

void encodeGrid(const Codes& grid, Writer& out) {
  const bool predicted = grid.pattern == Pattern::LikeRowAbove;
  const Buffer<int32_t> differences = predicted ? lessRowAbove(grid) : Buffer<int32_t>();
  const std::span<const int32_t> codes = predicted ? differences : grid.values;
  const uint32_t shift = chooseShift(codes, 0);
  const size_t count = codes.size();
  const Buffer<> symbolBuffer(count);
  const Buffer<> lowBuffer(shift == 0 ? 0 : count);
  uint8_t* __restrict const symbols = symbolBuffer.data();
  uint8_t* __restrict const low = lowBuffer.data();
  for (size_t i = 0; i < count; ++i) symbols[i] = std::min<uint32_t>(fold(codes[i] >> shift), 255);
  for (size_t i = 0; i < lowBuffer.size(); ++i) low[i] = codes[i] & ((1 << shift) - 1);
  const uint8_t escape = chooseEscape(symbolBuffer);
  Writer extras;
  for (size_t i = 0; i < count; ++i) {
    if (symbols[i] < escape) continue;
    symbols[i] = escape;
    extras.varint(fold(codes[i] >> shift) - escape);
  }

  out.write(Codec::Grid);
  out.write(grid.type);
  out.write(predicted);
  out.byte(shift);
  out.write(escape);
  out.write(grid.step);
  out.varint(grid.columns.size());
  out.varint(extras.size());
  encodeOrderZero(grid.rows, out);
  encodeOrderZero(grid.columns, out);
  encodeSymbols(symbolBuffer, out);
  if (shift > 0) encodeSymbols(lowBuffer, out);
  if (extras.size() > 0) encodeOrderZero(extras.bytes(), out);
}

}  // namespace tensorpress
