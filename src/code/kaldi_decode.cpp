#include "base/simd.h"
#include "code/kaldi.h"

namespace tensorpress::kaldi {
namespace {

using Table = std::array<float, 256>;

float valueOf(const std::array<float, 4>& knots, int code) {
  constexpr std::array kSteps{1 / 64.0, 1 / 128.0, 1 / 63.0};
  const size_t i = (code > kKnotCodes[1] ? 1 : 0) + (code > kKnotCodes[2] ? 1 : 0);
  return static_cast<float>(knots[i] + (knots[i + 1] - knots[i]) *
                                           static_cast<float>(code - kKnotCodes[i]) * kSteps[i]);
}

Table tableOf(const std::array<float, 4>& knots) {
  Table table{};
  for (int code = 0; code < 256; ++code) table[code] = valueOf(knots, code);
  return table;
}

}  // namespace

void decodeUniform(Range range, Bytes codes, size_t width, float* values) {
  const Vec min = wasm_f32x4_splat(range.min);
  const Vec step =
      wasm_f32x4_splat(static_cast<float>(range.range * (1.0 / (width == 2 ? 65535 : 255))));
  const auto storeEight = [=](Vec wide, uint8_t* to) {
    const auto value = [&](Vec code) {
      return wasm_f32x4_add(min, wasm_f32x4_mul(wasm_f32x4_convert_i32x4(code), step));
    };
    storePair(
        to, {value(wasm_u32x4_extend_low_u16x8(wide)), value(wasm_u32x4_extend_high_u16x8(wide))});
  };
  const MutableBytes out = asBytes(std::span(values, codes.size() / width));
  if (width == 2)
    return mapGroups<16, 32>(
        codes, out, [=](const uint8_t* from, uint8_t* to) { storeEight(loadVec(from), to); });
  mapGroups<8, 32>(codes, out, [=](const uint8_t* from, uint8_t* to) {
    storeEight(wasm_u16x8_load8x8(from), to);
  });
}

void decodeColumns(Range range, std::span<const ColumnHeader> headers, const uint8_t* codes,
                   size_t rows, float* values) {
  const size_t columns = headers.size();
  size_t column = 0;
  // A tall column pays for a table of its 256 values.
  for (; rows >= 256 && column + 4 <= columns; column += 4) {
    std::array<Table, 4> tables;
    for (size_t i = 0; i < 4; ++i) tables[i] = tableOf(knotsOf(range, headers[column + i]));
    const uint8_t* const from = codes + column * rows;
    for (size_t row = 0; row < rows; ++row) {
      const auto value = [&](size_t i) { return tables[i][from[i * rows + row]]; };
      storeVec(values + row * columns + column,
               wasm_f32x4_make(value(0), value(1), value(2), value(3)));
    }
  }
  for (; column < columns; ++column) {
    const auto knots = knotsOf(range, headers[column]);
    for (size_t row = 0; row < rows; ++row)
      values[row * columns + column] = valueOf(knots, codes[column * rows + row]);
  }
}

}  // namespace tensorpress::kaldi
