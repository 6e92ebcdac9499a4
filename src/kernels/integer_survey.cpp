// What IntegerWeights must know of its codes to keep its sums exact.
#include "kernels/integer_product.h"
#include "kernels/tile_codes.h"

namespace tensorpress {

void IntegerWeights::survey() {
  const size_t words = panels_->words();
  const Storage spare(panels_->panelBytes());
  columnSums_ = Tensor(DType::Int32, {static_cast<int64_t>(panels_->count()), kPanelColumns});
  const auto addWords = [](Vec sums, Vec pairs) TP_INLINE {
    return wasm_i32x4_add(sums, wasm_i32x4_extadd_pairwise_i16x8(pairs));
  };
  const bool roundsTo16Bits = rounding_ == Rounding::To16Bits;
  const Vec limit = limitOfPairs();
  Vec heaviest = wasm_i32x4_splat(1);
  size_t saturating = 0;
  for (size_t index = 0; index < panels_->count(); ++index) {
    const auto* codes = reinterpret_cast<const uint8_t*>(panels_->panel(index, spare.data()));
    // Of the codes, or of their magnitudes.
    VecPair sums{};
#pragma clang loop unroll(disable)
    for (size_t word = 0; word < words; ++word, codes += 2 * kVecBytes) {
      const auto [low, high] = loadPair(codes);
      if (roundsTo16Bits) {
        sums = {addWords(sums.first, wasm_u16x8_extadd_pairwise_u8x16(wasm_i8x16_abs(low))),
                addWords(sums.second, wasm_u16x8_extadd_pairwise_u8x16(wasm_i8x16_abs(high)))};
      } else {
        sums = {addWords(sums.first, wasm_i16x8_extadd_pairwise_i8x16(low)),
                addWords(sums.second, wasm_i16x8_extadd_pairwise_i8x16(high))};
        saturating += maySaturate(low, high, limit) ? 1 : 0;
      }
    }
    storePair(columnSums_.data<uint8_t>() + index * 2 * kVecBytes, sums);
    heaviest = wasm_u32x4_max(heaviest, wasm_u32x4_max(sums.first, sums.second));
  }
  // Each such word is multiplied twice, and the bytes gain a third.
  rarelySaturates_ = 5 * saturating <= words * panels_->count();

  double weight = std::ranges::max(lanesOf<uint32_t>(heaviest));
  int64_t farthestZero = 0;
  for (const int64_t zero : zeroPoints_.integers())
    farthestZero = std::max(farthestZero, std::abs(zero));
  weight += static_cast<double>(farthestZero) * static_cast<double>(panels_->depth());
  top_ = static_cast<float>(std::min(32766.0, INT32_MAX / weight - 1));
}

}  // namespace tensorpress
