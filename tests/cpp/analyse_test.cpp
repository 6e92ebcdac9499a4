#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "analyse/confidence.h"
#include "analyse/inputs.h"
#include "analyse/output_summary.h"
#include "analyse/scaling.h"
#include "analyse/sensitivity.h"
#include "quantize/shifts.h"
#include "support.h"

namespace tensorpress {
namespace {

using Catch::Matchers::WithinRel;

constexpr size_t kInputs = 32;
constexpr size_t kRows = 2000;

// With `shared`, all inputs of a row have that much in common.
std::vector<float> rowsOf(float shared, unsigned seed) {
  std::vector<float> rows = normalFloats(kRows * kInputs, 1, seed);
  const std::vector<float> common = normalFloats(kRows, 1, seed + 100);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] += shared * common[i / kInputs];
  return rows;
}

std::vector<float> covarianceOf(const std::vector<float>& rows) {
  return generate<float>(kInputs * kInputs, [&](size_t at) {
    double total = 0;
    for (size_t row = 0; row < rows.size(); row += kInputs)
      total += double{rows[row + at / kInputs]} * rows[row + at % kInputs];
    return total / kRows;
  });
}

TEST_CASE("error feedback is chosen only where the held-out rows are correlated too") {
  const std::vector<int8_t> even(kInputs);
  const std::vector<float> covariance = covarianceOf(rowsOf(3, 1));
  const std::vector<float> alike = rowsOf(3, 2);
  const InputStatistics statistics{covariance, alike, kRows};
  const bool hasFewLevels = GENERATE(false, true);
  const InputSteps steps = chooseInputSteps(statistics, even, false, hasFewLevels);
  CHECK_THAT(steps.dataFreeError, WithinRel(10, 0.1));
  CHECK(steps.error < 0.3 * steps.dataFreeError);
  CHECK(steps.order.empty() != hasFewLevels);
  CHECK(steps.couplings == couplingsFor(statistics, kInputs, steps.order));

  const std::vector<float> unlike = rowsOf(0, 3);
  CHECK(chooseInputSteps({covariance, unlike, kRows}, even, false, hasFewLevels).couplings.empty());
}

TEST_CASE("a loud input and a sensitive output get finer steps") {
  const LineSizes sizes{std::vector<float>(16, 1), std::vector<float>(kInputs, 16),
                        std::vector<float>(kInputs)};
  std::vector<float> variances(kInputs, 1);
  variances[3] = 400;
  std::vector<float> sensitivity(16, 1);
  sensitivity[5] = 100;
  const double unknown = std::numeric_limits<double>::infinity();
  const Scaling plain = scaleWeight(sizes, {}, {}, {.count = unknown}, {});
  CHECK(plain.gain == 1);
  CHECK_THAT(plain.spread, WithinRel(std::sqrt(std::acos(-1) / 2), 1e-3));

  const Scaling scaled = scaleWeight(sizes, {}, {}, {variances, {}, unknown}, {sensitivity});
  // A shift is a quarter of an octave, and the step goes with the root of the variance.
  CHECK(scaled.inputShifts[3] - scaled.inputShifts[0] == -17);
  CHECK(scaled.outputShifts[5] < scaled.outputShifts[0] - 4);
  CHECK(scaled.gain > 1);
  CHECK_THAT(scaled.outputError, WithinRel(scaled.layerError * 115 / 16, 1e-6));
}

TEST_CASE("a loud input makes room for its outlier, whichever way the weight lies") {
  constexpr size_t kSide = 512;
  const Matrix matrix(kSide, kSide);
  std::ranges::copy(normalFloats(matrix.size(), 1, 1), matrix.values().begin());
  matrix.row(3)[3] = 300;
  std::vector<float> variances(kSide, 1);
  variances[3] = variances[4] = 400;
  const Usage usage{.outputsAreColumns = GENERATE(false, true)};
  const Scaling scaling = scaleWeight(measureLines(matrix, false), usage, {.largestCode = 127},
                                      {variances, {}, std::numeric_limits<double>::infinity()}, {});
  const std::vector<float> factors = factorsOf(scaling.inputShifts);
  // The step at which the outlier fits leaves its output's other weights some levels.
  CHECK(300 / (127 * factors[3] / factors[0]) < 1);
  CHECK(factors[4] < 0.25 * factors[0]);
}

TEST_CASE("the one ordinary weight of a dead output is no outlier") {
  constexpr size_t kSide = 512;
  const Matrix matrix(kSide, kSide);
  std::ranges::copy(normalFloats(matrix.size(), 1, 1), matrix.values().begin());
  for (size_t i = 0; i < kSide; ++i) matrix.row(3)[i] = matrix.row(i)[3] = i == 7 ? 1 : 1e-6F;
  const LineSizes sizes = measureLines(matrix, GENERATE(false, true));
  const Usage usage{.outputsAreColumns = GENERATE(false, true)};
  const Scaling scaling = scaleWeight(sizes, usage, {.largestCode = 127}, {}, {});
  CHECK(scaling.inputShifts[7] == scaleWeight(sizes, usage, {}, {}, {}).inputShifts[7]);
}

TEST_CASE("a base's proportions are followed, but not a step that an outlier forced") {
  const Shifts own{{0, 0, 0}, {0, 0, 0, 0, 0}, 1};
  const Shifts aligned = alignedWithBase(own, {1, 0.5, 1}, {2, 2, 2.5, 3, 2}, 2);
  CHECK(aligned.inputShifts == std::vector<int8_t>{0, -4, 0});
  CHECK(aligned.outputShifts == std::vector<int8_t>{0, 0, 1, 0, 0});
}

TEST_CASE("a sensitivity is the model's squared error over the layer's") {
  Probe probe{0.5, 3, 10, std::vector<int8_t>(4), {}, {}, {60}};
  CHECK(sensitivitiesOf(probe) == std::vector<float>{2});
  probe.largerHalf = largerHalfOf({1, 9, 1, 9});
  probe.squaredErrors = {45, 15};
  CHECK(sensitivitiesOf(probe) == std::vector<float>{1, 3, 1, 3});
  probe.squaredErrors = {0, 0};
  CHECK(sensitivitiesOf(probe).empty());
  CHECK(largerHalfOf({1, 1.1, 1, 1.1}).empty());
}

TEST_CASE("an output's figures are those of a naive loop") {
  constexpr size_t kClasses = 40;
  constexpr int kSamples = 50;
  const std::vector<float> expected = normalFloats(kSamples * kClasses, 1, 1);
  std::vector<float> actual = normalFloats(expected.size(), 0.2, 2);
  for (size_t i = 0; i < actual.size(); ++i) actual[i] += expected[i];
  const auto shapes = generate<double>(2 * kSamples, [](size_t i) { return i % 2 ? kClasses : 1; });
  const OutputLayout layout = learnLayout(expected, shapes, kSamples, OutputName::Logits);

  std::vector<double> tallies;
  double noise = 0;
  double signal = 0;
  double divergence = 0;
  for (size_t at = 0; at < expected.size(); at += kClasses) {
    const auto p = std::span(expected).subspan(at, kClasses);
    const auto q = std::span<const float>(actual).subspan(at, kClasses);
    const std::vector<double> tally = tallyRun(p, q, {1, kClasses}, layout);
    tallies.insert(tallies.end(), tally.begin(), tally.end());
    double ofP = 0;
    double ofQ = 0;
    for (size_t i = 0; i < kClasses; ++i) {
      ofP += std::exp(double{p[i]});
      ofQ += std::exp(double{q[i]});
      noise += std::pow(p[i] - q[i], 2);
      signal += std::pow(p[i], 2);
    }
    for (size_t i = 0; i < kClasses; ++i)
      divergence += std::exp(double{p[i]}) / ofP * (p[i] - q[i] + std::log(ofQ / ofP));
  }
  const OutputSummary summary =
      summarize(tallies, generate<int32_t>(kSamples, std::identity()), layout);
  CHECK_THAT(summary.relativeError, WithinRel(std::sqrt(noise / signal), 1e-6));
  CHECK_THAT(summary.divergence, WithinRel(divergence / kSamples, 1e-3));
  CHECK(summary.grade == std::sqrt(summary.divergence));
  CHECK((summary.rows == kSamples && summary.agreements < kSamples));
}

TEST_CASE("a margin is Student's interval") {
  // The standard error is 1.08, and t for 3 degrees of freedom 3.182.
  CHECK_THAT(marginOfMean({1, 2, 3, 6}), WithinRel(3.437, 0.04));
  CHECK(std::isinf(marginOfMean({1})));
}

TEST_CASE("the hardest tenth of the samples count only where chance does not explain them") {
  std::mt19937 random(1);
  std::chi_squared_distribution<double> ofFourValues(4);
  auto losses = generate<double>(4000, [&](size_t) { return ofFourValues(random); });
  REQUIRE(excessOfHardest(losses, 4) < 1.03);
  // A fifth has 9 times the loss of the rest, and so 9 / 2.6 times the mean.
  losses = generate<double>(100, [](size_t i) { return i % 5 == 0 ? 9 : 1; });
  REQUIRE(std::abs(excessOfHardest(losses, 1e9) - std::sqrt(9 / 2.6)) < 1e-3);
}

TEST_CASE("rows with NaN or infinity are left out") {
  const float infinity = std::numeric_limits<float>::infinity();
  CHECK(finiteRows({1, 2, std::nanf(""), 4, 5, 6, 7, infinity}, 2) ==
        std::vector<float>{1, 2, 5, 6});
}

TEST_CASE("the interval of a ratio holds 19 times in 20, even for few samples") {
  std::mt19937 engine(1);
  std::normal_distribution<double> error;
  int misses = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> ours(12), theirs(12);
    for (double& loss : ours) loss = std::pow(error(engine), 2);
    for (double& loss : theirs) loss = std::pow(error(engine), 2);
    const double ratio = std::sqrt(std::reduce(ours.begin(), ours.end()) /
                                   std::reduce(theirs.begin(), theirs.end()));
    const double uncertainty = uncertaintyOfRatio(ours, theirs, 1);
    misses += ratio > uncertainty || ratio * uncertainty < 1;
  }
  CHECK(misses > 20);
  CHECK(misses < 100);
  const std::vector<double> enough(static_cast<size_t>(samplesForRatio(1.5, 1)), 1.0);
  CHECK(uncertaintyOfRatio(enough, enough, 1) <= 1.5);
  CHECK(uncertaintyOfRatio({enough.begin() + 1, enough.end()}, enough, 1) > 1.5);
}

}  // namespace
}  // namespace tensorpress
