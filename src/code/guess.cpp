// What an update's encoder and decoder both work out from the base.
#include <cmath>

#include "code/grid.h"
#include "entropy/states.h"
#include "tensor/half.h"
#include "tensor/transpose.h"

namespace tensorpress {

void widenWeights(Element type, Bytes weights, MutableBytes floats) {
  if (type == Element::Float32) return copyBytes(weights, floats.data());
  if (widthOfWeight(type) == 1) {
    const uint8_t centre = type == Element::Uint8 ? 128 : 0;
    for (size_t i = 0; i < weights.size(); ++i)
      store<float>(&floats[4 * i], static_cast<int8_t>(weights[i] ^ centre));
    return;
  }
  if (type == Element::Float16) return widenFloat16(weights, floats);
  widenBFloat16(weights, floats);
}

Buffer<int32_t> guessCodes(const Grid& grid, Pattern pattern, float gain, Bytes base) {
  const size_t rows = grid.rows.size();
  const size_t columns = grid.columns.size();
  const size_t rowBytes = base.size() / rows;
  // A row's last vector reaches into the next row, or into padding.
  const Buffer<> values(4 * columns + kVecBytes);
  storeVec(&values[4 * columns], wasm_i32x4_splat(0));
  const Buffer<> predicted(4 * (grid.units.empty() ? 1 : rows) * columns + kVecBytes);
  std::ranges::fill(predicted, 0);
  if (!grid.units.empty()) {
    Grid ofFloats = grid;
    ofFloats.type = Element::Float32;
    restoreWeights(ofFloats, predicted, predicted);
  }

  const Buffer<float> factors(columns + 3);
  for (size_t c = 0; c < factors.size(); ++c)
    factors[c] = factorOf(grid.columns[std::min(c, columns - 1)]);
  const Vec resolution = wasm_f32x4_splat(pattern == Pattern::Free ? 8 : 2);
  Buffer<int32_t> guesses(rows * columns + 3);
  for (size_t r = 0; r < rows; ++r) {
    const Vec rowStep = wasm_f32x4_splat(grid.step * factorOf(grid.rows[r]));
    widenWeights(grid.type, base.subspan(r * rowBytes, rowBytes), values.first(4 * columns));
    const uint8_t* const known = &predicted[grid.units.empty() ? 0 : 4 * r * columns];
    for (size_t c = 0; c < columns; c += 4) {
      const Vec rest = wasm_f32x4_sub(
          wasm_f32x4_mul(wasm_f32x4_splat(gain), loadVec(&values[4 * c])), loadVec(known + 4 * c));
      const Vec guess = wasm_f32x4_mul(
          resolution, wasm_f32x4_div(rest, wasm_f32x4_mul(rowStep, loadVec(&factors[c]))));
      const Vec isUsable = wasm_f32x4_lt(wasm_f32x4_abs(guess), wasm_f32x4_splat(0x1p24F));
      storeVec(&guesses[r * columns + c],
               wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_floor(wasm_v128_and(guess, isUsable))));
    }
  }
  if (pattern != Pattern::TrellisAlongRows) return guesses;
  Buffer<int32_t> transposed(guesses.size());
  transposeWords(guesses.data(), rows, columns, transposed.data());
  return transposed;
}

Buffer<> classesOfGuesses(std::span<const int32_t> guesses, size_t columns) {
  Buffer<> classes(guesses.size() + columns + kVecBytes);
  const auto classify = [](const uint8_t* from, uint8_t* to) TP_INLINE {
    const Vec shorts = deinterleave<2>(loadVec(from), loadVec(from + kVecBytes)).first;
    const Vec eight = wasm_i16x8_shl(wasm_v128_and(shorts, wasm_i16x8_splat(7)), kStateBits);
    wasm_v128_store64_lane(to, wasm_u8x16_narrow_i16x8(eight, eight), 0);
  };
  mapGroups<2 * kVecBytes, 8>(asBytes(guesses), classes.first(guesses.size()), classify);
  return classes;
}

}  // namespace tensorpress
