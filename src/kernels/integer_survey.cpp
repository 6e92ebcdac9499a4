// What IntegerWeights must know of its codes to keep its sums exact.
#include "kernels/integer_product.h"
#include "kernels/relaxed.h"

namespace tensorpress {
namespace {

// With shorter runs, widening their sums costs what they save.
constexpr size_t kShortestUsefulRun = 5;

// A 16-bit lane that is multiplied by unsigned bytes can take positive weights that add up to 128,
// and as many negative ones.
void appendRuns(const uint32_t* panel, size_t words, std::vector<uint8_t>& runs) {
  using Totals = std::array<Vec, 4>;
  const Vec zero = wasm_i32x4_splat(0);
  const Vec most = hidden(wasm_i16x8_splat(128));
  const auto overflows = [&](const Totals& totals) TP_INLINE {
    const Vec largest = wasm_i16x8_max(wasm_i16x8_max(totals[0], totals[1]), wasm_i16x8_max(totals[2], totals[3]));
    return wasm_v128_any_true(wasm_i16x8_gt(largest, most));
  };
  Totals totals{};
  uint8_t length = 0;
  for (size_t word = 0; word < words; ++word) {
    Totals own{};
    unroll<2>([&](auto half) TP_INLINE {
      const Vec codes = loadVec(panel + word * kPanelColumns + 4 * half);
      own[2 * half] = wasm_i16x8_extadd_pairwise_i8x16(wasm_i8x16_max(codes, zero));
      own[2 * half + 1] = wasm_i16x8_sub(own[2 * half], wasm_i16x8_extadd_pairwise_i8x16(codes));
    });
    unroll<4>([&](auto i) TP_INLINE { totals[i] = wasm_i16x8_add(totals[i], own[i]); });
    if (!overflows(totals) && length < UINT8_MAX) {
      ++length;
      continue;
    }
    if (length > 0) runs.push_back(length);
    length = overflows(own) ? 0 : 1;
    totals = length > 0 ? own : Totals{};
    if (length == 0) runs.push_back(0);
  }
  if (length > 0) runs.push_back(length);
}

}  // namespace

void IntegerWeights::survey() {
  const size_t words = panels_->words();
  const Storage spare(panels_->panelBytes());
  columnSums_ = Tensor(DType::Int32, {static_cast<int64_t>(panels_->count()), kPanelColumns});
  bool wantsRuns = byteDot() == ByteDot::Saturating && rounding_ != Rounding::To16Bits;
  Vec heaviest = wasm_i32x4_splat(1);
  for (size_t index = 0; index < panels_->count(); ++index) {
    const uint32_t* const panel = panels_->panel(index, spare.data());
    for (size_t half = 0; half < kPanelColumns; half += 4) {
      Vec sums = wasm_i32x4_splat(0);
      Vec magnitudes = sums;
#pragma clang loop unroll(disable)
      for (size_t word = 0; word < words; ++word) {
        const Vec codes = loadVec(panel + word * kPanelColumns + half);
        sums = wasm_i32x4_add(sums, wasm_i32x4_extadd_pairwise_i16x8(wasm_i16x8_extadd_pairwise_i8x16(codes)));
        magnitudes = wasm_i32x4_add(magnitudes, wasm_i32x4_extadd_pairwise_i16x8(wasm_u16x8_extadd_pairwise_u8x16(wasm_i8x16_abs(codes))));
      }
      storeVec(columnSums_.data<int32_t>() + index * kPanelColumns + half, sums);
      heaviest = wasm_u32x4_max(heaviest, magnitudes);
    }
    if (!wantsRuns) continue;
    firstRuns_.push_back(runs_.size());
    appendRuns(panel, words, runs_);
    constexpr size_t kPanelsToJudgeBy = 4;
    wantsRuns = runs_.size() * kShortestUsefulRun <= words * std::max(index + 1, kPanelsToJudgeBy);
  }
  if (!wantsRuns) runs_ = {};

  double weight = std::ranges::max(lanesOf<uint32_t>(heaviest));
  int64_t farthestZero = 0;
  for (const int64_t zero : zeroPoints_.integers()) farthestZero = std::max(farthestZero, std::abs(zero));
  weight += static_cast<double>(farthestZero) * static_cast<double>(panels_->depth());
  top_ = static_cast<float>(std::min(32766.0, INT32_MAX / weight - 1));
}

}  // namespace tensorpress
