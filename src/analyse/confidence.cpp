#include "analyse/confidence.h"

#include <algorithm>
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

// As shares of their mean. All are 1 where there is no loss at all.
std::vector<double> relative(std::vector<double> losses) {
  const double mean = meanOfAll(losses);
  for (double& loss : losses) loss = mean > 0 ? loss / mean : 1;
  return losses;
}

// Of the logarithm of a mean loss, or with two `models` of the difference between two of those.
// The square of a normal error has a relative variance of 2.
double leastMargin(double samples, double freedom, double models) {
  return studentsT(samples - 1) * std::sqrt(2 * models / (samples * std::max(1.0, freedom)));
}

// A relative margin is one of the logarithm too, which is half as wide for the root.
double uncertaintyOf(const std::vector<double>& shares, double freedom, double models) {
  if (shares.size() < 2) return std::numeric_limits<double>::infinity();
  const double least = leastMargin(static_cast<double>(shares.size()), freedom, models);
  return std::exp(std::max(marginOfMean(shares), least) / 2);
}

}  // namespace

double uncertaintyOfError(const std::vector<double>& losses, double freedom) {
  return uncertaintyOf(relative(losses), freedom, 1);
}

double excessOfHardest(std::vector<double> losses, double freedom) {
  losses = relative(std::move(losses));
  std::ranges::sort(losses);
  const double hardest = losses[losses.size() * 9 / 10];
  // The same quantile of a chi-squared distribution, by Wilson and Hilferty.
  const double variance = 2 / (9 * std::max(1.0, freedom));
  const double root = 1 - variance + 1.28 * std::sqrt(variance);
  return std::sqrt(std::max(1.0, hardest / (root * root * root)));
}

double uncertaintyOfRatio(const std::vector<double>& losses, const std::vector<double>& others,
                          double freedom) {
  std::vector<double> differences = relative(losses);
  const std::vector<double> theirs = relative(others);
  for (size_t i = 0; i < differences.size(); ++i) differences[i] -= theirs[i];
  return uncertaintyOf(differences, freedom, 2);
}

double samplesForRatio(double uncertainty, double freedom) {
  double samples = 2;
  while (leastMargin(samples, freedom, 2) > 2 * std::log(uncertainty)) ++samples;
  return samples;
}

double marginOfMean(const std::vector<double>& values) {
  if (values.size() < 2) return std::numeric_limits<double>::infinity();
  const auto count = static_cast<double>(values.size());
  const double mean = meanOfAll(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return studentsT(count - 1) * std::sqrt(squares / (count - 1) / count);
}

}  // namespace tensorpress
