#include "quantize/blocks.h"

#include "quantize/fit.h"

namespace tensorpress {

std::vector<float> fitBlocks(const Matrix& values, const FixedGrid& grid) {
  // A peak may lie this many codes past the last. Clipping one value a little costs less than a
  // coarser step for all. With 8 bits there is range to spare, for error feedback.
  const float slack = grid.isNibbles() ? 1.F : -8.F;
  const float highest = grid.largestCode + slack;
  const float lowest = highest + (grid.isNibbles() ? 1.F : 0.F);
  std::vector<float> factors;
  for (size_t at = 0; at < values.size(); at += grid.block) {
    const auto [least, most] = std::ranges::minmax(values.values().subspan(at, grid.block));
    const float needed = std::max(most / highest, -least / lowest);
    uint8_t code = kUnitFactor;
    while (factorOf(code) < needed && code < 255) ++code;
    factors.push_back(factorOf(code));
  }
  return factors;
}

std::vector<float> blockFactorsOf(const Matrix& weights, const Usage& usage) {
  weights.subtractFromRows(usage.offsets);
  const Fit fit = fitMatrix(weights, Element::Float32, usage);
  const Matrix values = normalised(weights, fit);
  const auto scale = static_cast<float>(fit.spread / usage.grid.unit);
  for (float& value : values.values()) value *= scale;
  return fitBlocks(values, usage.grid);
}

void scaleBlocks(const Matrix& values, std::span<const float> factors, bool divides) {
  for (size_t i = 0; i < factors.size(); ++i) {
    const size_t block = values.size() / factors.size();
    const float factor = divides ? 1 / factors[i] : factors[i];
    for (float& value : values.values().subspan(i * block, block)) value *= factor;
  }
}

}  // namespace tensorpress
