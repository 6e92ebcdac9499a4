#include "tensor/products.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

// So much of `right` stays in the first cache while the rows pass.
constexpr size_t kDepthAtOnce = 256;
constexpr size_t kTileRows = 4;
constexpr size_t kTileColumns = 8;

template <size_t Rows>
void addTile(Strided<const float> left, const float* panel, Strided<float> sums, size_t depth,
             size_t columns) {
  std::array<VecPair, Rows> totals{};
  for (size_t k = 0; k < depth; ++k, panel += kTileColumns) {
    const VecPair right{loadVec(panel), loadVec(panel + 4)};
    unroll<Rows>([&](auto r) TP_INLINE {
      const Vec factor = wasm_v128_load32_splat(left[r] + k);
      totals[r].first = wasm_f32x4_add(totals[r].first, wasm_f32x4_mul(factor, right.first));
      totals[r].second = wasm_f32x4_add(totals[r].second, wasm_f32x4_mul(factor, right.second));
    });
  }
  unroll<Rows>([&](auto r) TP_INLINE {
    if (columns == kTileColumns) {
      storeVec(sums[r], wasm_f32x4_add(loadVec(sums[r]), totals[r].first));
      storeVec(sums[r] + 4, wasm_f32x4_add(loadVec(sums[r] + 4), totals[r].second));
      return;
    }
    const std::array lanes{lanesOf<float>(totals[r].first), lanesOf<float>(totals[r].second)};
    for (size_t c = 0; c < columns; ++c) sums[r][c] += lanes[c / 4][c % 4];
  });
}

// One row would use a packed panel only once.
void addRow(const float* left, Strided<const float> right, float* __restrict sums,
            ProductShape shape) {
  for (size_t k = 0; k < shape.depth; ++k) {
    const float factor = left[k];
    const float* const row = right[k];
    for (size_t c = 0; c < shape.columns; ++c) sums[c] += factor * row[c];
  }
}

}  // namespace

void addProducts(Strided<const float> left, Strided<const float> right, Strided<float> sums,
                 ProductShape shape) {
  if (shape.rows == 1) return addRow(left.data, right, sums.data, shape);
  std::array<float, kDepthAtOnce * kTileColumns> panel{};
  for (size_t k = 0; k < shape.depth; k += kDepthAtOnce) {
    const size_t depth = std::min(kDepthAtOnce, shape.depth - k);
    for (size_t c = 0; c < shape.columns; c += kTileColumns) {
      const size_t columns = std::min(kTileColumns, shape.columns - c);
      for (size_t i = 0; i < depth; ++i) {
        if (columns == kTileColumns) {
          std::memcpy(&panel[i * kTileColumns], right[k + i] + c, sizeof(VecPair));
        } else {
          std::copy_n(right[k + i] + c, columns, &panel[i * kTileColumns]);
        }
      }
      for (size_t r = 0; r < shape.rows;) {
        const bool isWhole = r + kTileRows <= shape.rows;
        (isWhole ? addTile<kTileRows> : addTile<1>)({left[r] + k, left.stride}, panel.data(),
                                                    {sums[r] + c, sums.stride}, depth, columns);
        r += isWhole ? kTileRows : 1;
      }
    }
  }
}

}  // namespace tensorpress
