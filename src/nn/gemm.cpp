#include "nn/gemm.h"

#include "base/multiply_add.h"

namespace tensorpress {
namespace {

using Sums = std::array<Vec, 2 * kTileRows>;
using RowPointers = std::array<const float*, kTileRows>;

TP_INLINE inline void step(const RowPointers& rows, size_t k, const float* panel, Sums& sums) {
  const Vec low = loadVec(panel);
  const Vec high = loadVec(panel + 4);
  unroll<kTileRows>([&](auto r) TP_INLINE {
    const Vec value = wasm_v128_load32_splat(rows[r] + k);
    sums[2 * r] = multiplyAdd(value, low, sums[2 * r]);
    sums[2 * r + 1] = multiplyAdd(value, high, sums[2 * r + 1]);
  });
}

// V8 issues all loads of a basic block before its arithmetic, so an unrolled loop spills.
TP_INLINE inline void accumulate(RowPointers rows, size_t depth, const float* panel, Sums& sums) {
  const float* const end = panel + depth * kPanelColumns;
#pragma clang loop unroll(disable)
  for (size_t k = 0; panel != end; ++k, panel += kPanelColumns) step(rows, k, panel, sums);
}

}  // namespace

// A panel of the right matrix stays in L1 while all rows pass it.
__attribute__((noinline)) void multiply(const LeftMatrix& left, const float* right, size_t columns,
                                        float* out) {
  const size_t runFloats = left.depth * kPanelColumns;
  for (size_t column = 0; column < columns;
       column += kPanelColumns, right += left.runs.size() * runFloats) {
    for (size_t row = 0; row < left.rows.size(); row += kTileRows) {
      Sums sums{};
      const float* panel = right;
      for (const uint32_t run : left.runs) {
        RowPointers rows{};
        unroll<kTileRows>([&](auto r)
                              TP_INLINE { rows[r] = left.values + left.rows[row + r] + run; });
        accumulate(rows, left.depth, panel, sums);
        panel += runFloats;
      }
      unroll<2 * kTileRows>([&](auto i) TP_INLINE {
        storeVec(out + (row + i / 2) * columns + column + 4 * (i % 2), sums[i]);
      });
    }
  }
}

}  // namespace tensorpress
