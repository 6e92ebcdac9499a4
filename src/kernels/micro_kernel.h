// The inner loop of every matrix product, and the store of its sums.
#pragma once

#include "kernels/product.h"
#include "kernels/vector_math.h"

namespace tensorpress {

// Two vectors for each row.
template <size_t Rows>
using Sums = std::array<Vec, 2 * Rows>;

// Applies `step(sum, word of a row, words of 4 columns)` to the first `Rows` rows of a tile.
template <size_t Rows, class Step>
TP_INLINE inline void addWord(Sums<Rows>& sums, const uint32_t* left, const uint32_t* right,
                              Step step) {
  const Vec low = loadVec(right);
  const Vec high = loadVec(right + 4);
  unroll<Rows>([&](auto r) TP_INLINE {
    const Vec word = wasm_v128_load32_splat(left + r);
    sums[2 * r] = step(sums[2 * r], word, low);
    sums[2 * r + 1] = step(sums[2 * r + 1], word, high);
  });
}

// The same along a whole panel. V8 issues all loads of a basic block before its arithmetic, so an
// unrolled loop would spill.
template <size_t Rows, class Step>
TP_INLINE inline Sums<Rows> accumulate(const void* tile, const void* panel, size_t words,
                                       Step step) {
  Sums<Rows> sums{};
  const auto* left = static_cast<const uint32_t*>(tile);
  const auto* right = static_cast<const uint32_t*>(panel);
  const uint32_t* const end = right + words * kPanelColumns;
#pragma clang loop unroll(disable)
  for (; right != end; left += kTileRows, right += kPanelColumns)
    addWord<Rows>(sums, left, right, step);
  return sums;
}

// Writes one panel's columns of an Output.
class PanelWriter {
 public:
  TP_INLINE PanelWriter(const Output& out, size_t columns)
      : values_(out.values), stride_(out.stride), columns_(columns) {
    unroll<2>([&](auto half) TP_INLINE {
      scale_[half] = out.scale != nullptr ? loadVec(out.scale + 4 * half) : wasm_f32x4_splat(1);
      bias_[half] = out.bias != nullptr ? loadVec(out.bias + 4 * half) : wasm_f32x4_splat(0);
    });
  }

  [[nodiscard]] TP_INLINE Vec scaled(size_t half, Vec sums) const {
    return multiplyAdd(sums, scale_[half], bias_[half]);
  }

  TP_INLINE void write(size_t row, Vec low, Vec high) const {
    writeAsItIs(row, scaled(0, low), scaled(1, high));
  }

  TP_INLINE void writeAsItIs(size_t row, Vec low, Vec high) const {
    float* const to = values_ + row * stride_;
    if (columns_ < kPanelColumns) [[unlikely]]
      return writeSome(to, low, high, columns_);
    storeVec(to, low);
    storeVec(to + 4, high);
  }

 private:
  TP_INLINE static void writeSome(float* to, Vec low, Vec high, size_t columns) {
    if (columns > 4) storeVec(to, low);
    const size_t done = columns > 4 ? 4 : 0;
    storeSome(to + done, columns > 4 ? high : low, columns - done);
  }

  float* values_;
  size_t stride_, columns_;
  std::array<Vec, 2> scale_, bias_;
};

}  // namespace tensorpress
