// A matrix of bytes, less an offset for each row and one for each column. A float's symbol is its
// logarithm, so this takes out the differences in scale between channels.
#include <vector>

#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

// With four symbols to an octave, normal weights of one scale have this variance…
constexpr double kSymbolVariance = 41;
// …and each unit of variance between scales adds this many bits to a symbol.
constexpr double kBitsPerVariance = 0.043;
constexpr double kBitsPerOffset = 3;
constexpr double kRoundingVariance = 1. / 12;
// In the middle, so that the offsets' own Huffman table is short. A row's and a column's cancel.
constexpr uint8_t kNoOffset = 128;
constexpr size_t kNarrowestRow = 16;

void addOffsets(MutableBytes symbols, Bytes rows, Bytes columns) {
  for (const uint8_t row : rows) {
    const size_t count = std::min(columns.size(), symbols.size());
    uint8_t* const line = symbols.data();
    const Vec rowOffset = wasm_u8x16_splat(row);
    size_t at = 0;
    for (; at + kVecBytes <= count; at += kVecBytes) {
      const Vec offset = wasm_i8x16_add(loadVec(columns.data() + at), rowOffset);
      storeVec(line + at, wasm_i8x16_add(loadVec(line + at), offset));
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (; at < count; ++at) line[at] += columns[at] + row;
    symbols = symbols.subspan(count);
  }
}

// The sums of the whole rows, and of their columns.
void sumLines(Bytes symbols, uint8_t mask, std::span<uint32_t> rows, std::span<uint32_t> columns) {
  constexpr size_t kRowsIn16Bits = 256;
  const size_t width = columns.size();
  std::vector<uint16_t> recent(width);
  for (size_t r = 0; r < rows.size(); ++r) {
    const uint8_t* const line = &symbols[r * width];
    Vec sums = wasm_i32x4_splat(0);
    size_t at = 0;
    for (; at + kVecBytes <= width; at += kVecBytes) {
      const Vec bytes = wasm_v128_and(loadVec(line + at), wasm_u8x16_splat(mask));
      const Vec low = wasm_u16x8_extend_low_u8x16(bytes);
      const Vec high = wasm_u16x8_extend_high_u8x16(bytes);
      storeVec(&recent[at], wasm_i16x8_add(loadVec(&recent[at]), low));
      storeVec(&recent[at + 8], wasm_i16x8_add(loadVec(&recent[at + 8]), high));
      sums = wasm_i32x4_add(sums,
                            wasm_i32x4_dot_i16x8(wasm_i16x8_add(low, high), wasm_i16x8_splat(1)));
    }
    for (const uint32_t sum : lanesOf<uint32_t>(sums)) rows[r] += sum;
    for (; at < width; ++at) {
      rows[r] += line[at] & mask;
      recent[at] += line[at] & mask;
    }
    if ((r + 1) % kRowsIn16Bits != 0 && r + 1 != rows.size()) continue;
    for (size_t c = 0; c < width; ++c) columns[c] += std::exchange(recent[c], 0);
  }
}

// Sets `offsets` and returns true if the lines differ by enough to pay for them.
bool fitOffsets(std::span<const uint32_t> sums, size_t length, MutableBytes offsets) {
  const auto n = static_cast<double>(length);
  double mean = 0;
  for (const uint32_t sum : sums) mean += sum;
  mean /= n * static_cast<double>(sums.size());
  double variance = 0;
  for (const uint32_t sum : sums) variance += (sum / n - mean) * (sum / n - mean);
  variance /= static_cast<double>(sums.size());

  // What the means would vary by chance is no difference in scale.
  const double realVariance = variance - kSymbolVariance / n;
  if (realVariance <= 0) return false;
  // A line's mean is believed only as far as its distance from the others is real.
  const double removedVariance = realVariance * realVariance / (variance + 1e-9);
  const double savedBitsPerLine = (removedVariance - kRoundingVariance) * kBitsPerVariance * n;
  if (savedBitsPerLine < kBitsPerOffset) return false;
  for (size_t i = 0; i < sums.size(); ++i) {
    const double offset = (sums[i] / n - mean) * realVariance / variance;
    // The added 256 makes the cast round down, and wraps away.
    offsets[i] = static_cast<uint8_t>(static_cast<int>(offset + (256 + kNoOffset + 0.5)));
  }
  return true;
}

std::vector<uint8_t> negated(std::vector<uint8_t> offsets) {
  for (uint8_t& offset : offsets) offset = -offset;
  return offsets;
}

}  // namespace

void encodeOffsets(MutableBytes symbols, size_t columns, uint8_t magnitudeMask, Writer& out) {
  if (columns < kNarrowestRow || symbols.size() < 2 * columns) return encodeSymbols(symbols, out);
  std::vector<uint32_t> rowSums(symbols.size() / columns);
  std::vector<uint32_t> columnSums(columns);
  sumLines(symbols, magnitudeMask, rowSums, columnSums);
  std::vector<uint8_t> rowOffsets(divideUp(symbols.size(), columns), kNoOffset);
  std::vector<uint8_t> columnOffsets(columns, kNoOffset);
  const bool byRow = fitOffsets(rowSums, columns, rowOffsets);
  const bool byColumn = fitOffsets(columnSums, rowSums.size(), columnOffsets);
  if (!byRow && !byColumn) return encodeSymbols(symbols, out);

  const double before = entropyOf(sampleBytes(symbols));
  addOffsets(symbols, negated(rowOffsets), negated(columnOffsets));
  // The estimate assumes bell-shaped weights; zeros and structure can prove it wrong.
  if (entropyOf(sampleBytes(symbols)) > before + 0.03) {
    addOffsets(symbols, rowOffsets, columnOffsets);
    return encodeSymbols(symbols, out);
  }
  out.write(Codec::Offsets);
  out.varint(columns);
  encodeOrderZero(rowOffsets, out);
  encodeOrderZero(columnOffsets, out);
  encodeSymbols(symbols, out);
}

Status decodeOffsets(BlockReader& in, MutableBytes out) {
  const size_t columns = in.varint();
  if (columns == 0 || columns > out.size()) return corrupt("a matrix has an impossible width");
  Decoded rowOffsets;
  Decoded columnOffsets;
  TP_TRY(in.decode(divideUp(out.size(), columns), rowOffsets));
  TP_TRY(in.decode(columns, columnOffsets));
  TP_TRY(in.decode(out));
  addOffsets(out, rowOffsets.bytes, columnOffsets.bytes);
  return {};
}

}  // namespace tensorpress
