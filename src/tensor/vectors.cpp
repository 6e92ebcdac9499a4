#include "tensor/vectors.h"

#include <algorithm>

#include "tensor/compare.h"

namespace tensorpress {

double meanOf(const std::vector<float>& values) {
  double total = 0;
  for (const float value : values) total += value;
  return total / static_cast<double>(values.size());
}

double meanSquareOf(const std::vector<float>& values) {
  return sumOfSquares(values) / static_cast<double>(values.size());
}

std::vector<float> scaledByRow(std::vector<float> values, const std::vector<float>& factors) {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] *= factors[i / (values.size() / factors.size())];
  return values;
}

float quantileOf(std::vector<float> values, double fraction) {
  if (values.empty()) return 0;
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

std::vector<float> scaledBy(std::vector<float> values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
  return values;
}

std::vector<float> sumsOf(std::vector<float> a, const std::vector<float>& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

std::vector<float> largerOf(std::vector<float> a, const std::vector<float>& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

}  // namespace tensorpress
