#include "quantize/feedback.h"

#include <cmath>

#include "base/logarithm.h"
#include "quantize/lanes.h"
#include "tensor/products.h"

namespace tensorpress {
namespace {

constexpr size_t kBlock = 32;
constexpr float kNeighbourCorrelation = 0.6F;
// Rounding can take a pivot to 0 or below. Such an input gives no feedback.
constexpr float kSmallestPivot = 1e-6F;
// Four to an octave.
constexpr double kLargestShift = 24;

}  // namespace

// Factors the covariance as Lᵀ D L, in place and from the last input back. Only its lower half is read.
Feedback::Feedback(Matrix covariance) : shares_(std::move(covariance)), costs_(inputs()) {
  const size_t n = inputs();
  std::vector<float> floors(n);
  for (size_t i = 0; i < n; ++i) floors[i] = std::max(kSmallestPivot * shares_.row(i)[i], 0x1p-100F);
  std::vector<float> scaled;
  for (size_t end = n; end > 0;) {
    const size_t start = end - std::min(end, kBlock);
    const size_t done = n - end;
    scaled.resize((end - start) * done);
    for (size_t k = 0; k < done; ++k) {
      for (size_t i = start; i < end; ++i) scaled[(i - start) * done + k] = -costs_[end + k] * shares_.row(end + k)[i];
    }
    if (done > 0) addProducts({scaled.data(), done}, {sharesOf(end), n}, {shares_.row(start).data(), n}, {end - start, done, end});
    for (size_t i = end; i-- > start;) {
      const std::span<float> row = shares_.row(i).first(i + 1);
      for (size_t k = i + 1; k < end; ++k) addScaled(-costs_[k] * sharesOf(k)[i], {sharesOf(k), i + 1}, row.data());
      costs_[i] = std::max(row[i], floors[i]);
      const float inverse = row[i] > floors[i] ? 1 / row[i] : 0;
      for (float& share : row) share *= inverse;
    }
    end = start;
  }
}

Feedback Feedback::forKernel(size_t taps) {
  auto side = static_cast<size_t>(std::sqrt(static_cast<double>(taps)));
  if (side * side != taps) side = taps;
  const auto distance = [](size_t a, size_t b) { return std::max(a, b) - std::min(a, b); };
  Matrix covariance(taps, taps);
  for (size_t a = 0; a < taps; ++a) {
    for (size_t b = 0; b < taps; ++b) {
      float product = 1;
      for (size_t d = distance(a / side, b / side) + distance(a % side, b % side); d > 0; --d) product *= kNeighbourCorrelation;
      covariance.row(a)[b] = product;
    }
  }
  return Feedback(std::move(covariance));
}

std::vector<int8_t> Feedback::shifts() const {
  double typical = 0;
  for (const float cost : costs_) typical += portableLog2(cost) / static_cast<double>(inputs());
  std::vector<int8_t> shifts;
  for (const float cost : costs_) {
    shifts.push_back(static_cast<int8_t>(std::floor(std::clamp(2 * (typical - portableLog2(cost)), -kLargestShift, kLargestShift) + 0.5)));
  }
  return shifts;
}

}  // namespace tensorpress
