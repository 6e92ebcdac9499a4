#include "analyse/lines.h"

#include <cmath>

#include "quantize/lanes.h"

namespace tensorpress {

void measureLines(const Matrix& matrix, const Usage& usage, const LineSizes& sizes) {
  const auto factorsOf = [](std::span<const int8_t> shifts, size_t count) {
    std::vector codes(count, kUnitFactor);
    for (size_t i = 0; i < shifts.size(); ++i) codes[i] += shifts[i];
    return codes;
  };
  const Matrix values = normalised(matrix, {factorsOf(usage.rowShifts, matrix.rows()),
                                            factorsOf(usage.columnShifts, matrix.columns()), 1});
  for (size_t r = 0; r < values.rows(); ++r) {
    const std::span<const float> row = values.row(r);
    Vec total = wasm_f32x4_splat(0);
    Vec peak = total;
    forEachFour(row, [&](Vec four, size_t) {
      total = wasm_f32x4_add(total, wasm_f32x4_abs(four));
      peak = wasm_f32x4_pmax(peak, wasm_f32x4_abs(four));
    });
    sizes.rowSizes[r] = static_cast<float>(sumOfLanes(total) / static_cast<double>(row.size()));
    sizes.rowPeaks[r] = std::ranges::max(lanesOf<float>(peak));
    const float inverse = 1 / std::max(sizes.rowSizes[r], 0x1p-120F);
    float* __restrict const columnSizes = sizes.columnSizes.data();
    float* __restrict const columnPeaks = sizes.columnPeaks.data();
    for (size_t c = 0; c < row.size(); ++c) {
      columnSizes[c] += std::abs(row[c]) * inverse;
      columnPeaks[c] = std::max(columnPeaks[c], std::abs(row[c]));
    }
    addScaled(1, row, sizes.columnSums.data());
  }
}

}  // namespace tensorpress
