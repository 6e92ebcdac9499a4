#include "analyse/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/logarithm.h"

namespace tensorpress {
namespace {

double logOf(double chance) {
  constexpr double kLn2 = 0.6931471805599453;
  return kLn2 * portableLog2(std::max(chance, 1e-30));
}

// Never negative, so that rounding can't outweigh a small divergence.
double divergenceOfEvent(double p, double q) {
  constexpr double kNegligible = 1e-10;
  if (p < kNegligible) return std::abs(q - p);
  const double change = (q - p) / p;
  if (std::abs(change) < 0.05) return p * change * change * (0.5 - change / 3);
  return p * (change - logOf(q) + logOf(p));
}

void fillProbabilities(ScoreKind kind, std::span<const float> row, std::vector<float>& chances) {
  chances.assign(row.begin(), row.end());
  if (kind != ScoreKind::Logits) return;
  const float largest = std::ranges::max(row);
  double total = 0;
  for (float& value : chances) total += value = std::exp(value - largest);
  for (float& value : chances) value = static_cast<float>(value / total);
}

size_t bestOf(std::span<const float> row) { return std::ranges::max_element(row) - row.begin(); }

}  // namespace

ScoreKind scoreKindOf(OutputName name, std::span<const float> values,
                      std::span<const double> shape) {
  const auto classes = static_cast<size_t>(shape.empty() ? 0 : shape.back());
  if (classes < 2 || values.empty() || name == OutputName::Features) return ScoreKind::None;
  const bool areChances = name != OutputName::Logits &&
                          std::ranges::all_of(values, [](float x) { return x >= 0 && x <= 1; });
  const auto first = values.first(classes);
  if (areChances && std::abs(std::accumulate(first.begin(), first.end(), 0.0) - 1) < 0.01)
    return ScoreKind::Distribution;
  if (shape.size() != 2 && name == OutputName::Other) return ScoreKind::None;
  return areChances ? ScoreKind::Chances : ScoreKind::Logits;
}

ScoreSums compareScores(ScoreKind kind, std::span<const float> expected,
                        std::span<const float> actual, size_t classes) {
  ScoreSums sums;
  std::vector<float> p;
  std::vector<float> q;
  for (size_t at = 0; kind != ScoreKind::None && at < expected.size(); at += classes) {
    const auto own = expected.subspan(at, classes);
    const auto other = actual.subspan(at, classes);
    fillProbabilities(kind, own, p);
    fillProbabilities(kind, other, q);
    for (size_t i = 0; i < classes; ++i) {
      sums.divergence += divergenceOfEvent(p[i], q[i]);
      if (kind == ScoreKind::Chances) sums.divergence += divergenceOfEvent(1.0 - p[i], 1.0 - q[i]);
    }
    sums.agreements += bestOf(own) == bestOf(other) ? 1 : 0;
    ++sums.rows;
  }
  return sums;
}

}  // namespace tensorpress
