#include "analyse/confidence.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace tensorpress {
namespace {

double meanOfAll(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Student's t at 97.5%, within 4%.
double studentsT(double freedom) {
  return 1.96 + 2.4 / freedom + 8.3 / (freedom * freedom * freedom);
}

}  // namespace

double marginOfMean(const std::vector<double>& values) {
  if (values.size() < 2) return std::numeric_limits<double>::infinity();
  const auto count = static_cast<double>(values.size());
  const double mean = meanOfAll(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return studentsT(count - 1) * std::sqrt(squares / (count - 1) / count);
}

}  // namespace tensorpress
