#include "quantize/feedback.h"

#include <cmath>

#include "quantize/lanes.h"
#include "tensor/products.h"

namespace tensorpress {
namespace {

constexpr size_t kBlock = 64;
constexpr float kNeighbourCorrelation = 0.6F;
// Rounding can take a pivot to 0 or below. Such an input gives no feedback.
constexpr float kSmallestPivot = 1e-6F;

}  // namespace

// As Lᵀ D L, from the last input back.
void factorCovariance(std::span<float> covariance, std::span<float> costs) {
  const size_t n = costs.size();
  const Strided<float> rows{covariance.data(), n};
  std::vector<float> floors(n);
  for (size_t i = 0; i < n; ++i) floors[i] = std::max(kSmallestPivot * rows[i][i], 0x1p-100F);
  std::vector<float> scaled;
  for (size_t end = n; end > 0;) {
    const size_t start = end - std::min(end, kBlock);
    const size_t done = n - end;
    scaled.resize((end - start) * done);
    for (size_t k = 0; k < done; ++k) {
      for (size_t i = start; i < end; ++i)
        scaled[(i - start) * done + k] = -costs[end + k] * rows[end + k][i];
    }
    if (done > 0)
      addProducts({scaled.data(), done}, {rows[end], n}, {rows[start], n},
                  {end - start, done, end});
    for (size_t i = end; i-- > start;) {
      const std::span<float> row(rows[i], i + 1);
      for (size_t k = i + 1; k < end; ++k)
        addScaled(-costs[k] * rows[k][i], {rows[k], i + 1}, row.data());
      costs[i] = std::max(floors[i], row[i]);
      const float inverse = row[i] > floors[i] ? 1 / row[i] : 0;
      for (float& share : row) share *= inverse;
    }
    end = start;
  }
}

std::vector<float> couplingsOfKernel(size_t taps) {
  auto side = static_cast<size_t>(std::sqrt(static_cast<double>(taps)));
  if (side * side != taps) side = taps;
  const auto distance = [](size_t a, size_t b) { return std::max(a, b) - std::min(a, b); };
  std::vector<float> covariance(taps * taps, 1);
  for (size_t a = 0; a < taps; ++a) {
    for (size_t b = 0; b < taps; ++b) {
      for (size_t d = distance(a / side, b / side) + distance(a % side, b % side); d > 0; --d)
        covariance[a * taps + b] *= kNeighbourCorrelation;
    }
  }
  std::vector<float> costs(taps);
  factorCovariance(covariance, costs);
  return covariance;
}

// An input's rounding error meets only what the later inputs do not predict of it.
void measureCosts(std::span<const float> couplings, std::span<float> rows, std::span<float> costs) {
  const size_t n = costs.size();
  for (size_t i = n; i-- > 0;) {
    double total = 0;
    for (size_t at = 0; at < rows.size(); at += n) {
      const float rest = rows[at + i];
      total += double{rest} * rest;
      if (!couplings.empty()) addScaled(-rest, couplings.subspan(i * n, i), &rows[at]);
    }
    costs[i] =
        static_cast<float>(total * static_cast<double>(n) / static_cast<double>(rows.size()));
  }
}

}  // namespace tensorpress
