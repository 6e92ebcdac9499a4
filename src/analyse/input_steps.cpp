#include "analyse/input_steps.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantize/feedback.h"
#include "quantize/shifts.h"
#include "tensor/vectors.h"

namespace tensorpress {
namespace {

// Real inputs differ from any samples, however many there are. Less shrinkage of the correlations,
// or a lower floor under the variances, gains on inputs like the samples and loses on all others.
constexpr double kLeastShrinkage = 0.1;
constexpr double kLeastFloor = 0.25;
// Added where there are far fewer rows than inputs, whose correlations are mostly chance.
constexpr double kShrinkageOfFewRows = 0.7;
// Each method must beat the simpler one by this much, as the held-out rows are few.
constexpr double kMargin = 0.95;
// Without feedback, errors are still balanced, and passed on within a kernel. A covariance of fewer
// rows than these for each input does worse.
constexpr double kRowsPerInput = 0.25;
constexpr double kRowsPerKernelInput = 16;

// Covariance shrinkage: correlations are multiplied by `kept`, and variances get `floor` added.
struct Shrinkage {
  double kept;
  double floor;
};

std::vector<float> variancesOf(std::span<const float> covariance, size_t inputs) {
  std::vector<float> variances(inputs, 1);
  const size_t stride = covariance.size() == inputs * inputs ? inputs + 1 : 1;
  for (size_t i = 0; i < inputs && !covariance.empty(); ++i)
    variances[i] = std::abs(covariance[i * stride]);
  return variances;
}

// A few giants would make the mean too large, and inputs that never fired the median too small.
double typicalOf(const std::vector<float>& variances) {
  const float limit = quantileOf(variances, 0.95);
  std::vector<float> clipped = variances;
  for (float& variance : clipped) variance = std::min(limit, variance);
  const double mean = meanOf(clipped);
  return mean > 0 ? mean : meanOf(variances);
}

Shrinkage shrinkageFor(double count, const std::vector<float>& variances) {
  const auto inputs = static_cast<double>(variances.size());
  return {1 - (kLeastShrinkage + kShrinkageOfFewRows * inputs / (inputs + count)),
          (kLeastFloor + 8 / (1 + count)) * typicalOf(variances)};
}

std::vector<int32_t> loudestFirst(const std::vector<float>& variances) {
  std::vector<int32_t> order(variances.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t i) { return variances[i]; });
  return order;
}

// Each row's values in `order`; with `isSquare`, the rows too. An empty order changes nothing.
std::vector<float> inOrder(std::span<const float> rows, const std::vector<int32_t>& order,
                           bool isSquare) {
  if (order.empty()) return {rows.begin(), rows.end()};
  std::vector<float> result;
  result.reserve(rows.size());
  for (size_t r = 0; r < rows.size() / order.size(); ++r) {
    const float* const row = &rows[(isSquare ? order[r] : r) * order.size()];
    for (const int32_t input : order) result.push_back(row[input]);
  }
  return result;
}

std::vector<float> outOfOrder(const std::vector<float>& values, const std::vector<int32_t>& order) {
  std::vector<float> result = values;
  for (size_t i = 0; i < order.size(); ++i) result[order[i]] = values[i];
  return result;
}

struct Factored {
  std::vector<float> couplings;
  std::vector<float> costs;  // of a squared error at each input, in the couplings' order
};

Factored factored(const InputStatistics& statistics, size_t inputs,
                  const std::vector<int32_t>& order) {
  const Shrinkage shrinkage =
      shrinkageFor(statistics.count, variancesOf(statistics.covariance, inputs));
  Factored result{inOrder(statistics.covariance, order, true), std::vector<float>(inputs)};
  for (size_t i = 0; i < inputs; ++i) {
    for (float& product : std::span(result.couplings).subspan(i * inputs, i))
      product *= static_cast<float>(shrinkage.kept);
    result.couplings[i * inputs + i] += static_cast<float>(shrinkage.floor);
  }
  factorCovariance(result.couplings, result.costs);
  return result;
}

std::vector<float> costsOn(std::vector<float> rows, size_t inputs,
                           std::span<const float> couplings) {
  std::vector<float> costs(inputs);
  measureCosts(couplings, rows, costs);
  return costs;
}

// Finer steps err less and cost more, so methods are compared at one number of bits.
double errorAtOneRate(double error, const std::vector<int8_t>& shifts) {
  return error / fromOctaves(2 * meanOctavesOf(shifts));
}

// Takes the steps that suit the `planned` costs, if they do better by the `real` ones.
bool adoptIfBetter(InputSteps& best, std::vector<float> planned, const std::vector<float>& real,
                   bool hasFewLevels) {
  for (float& cost : planned) cost = hasFewLevels ? std::sqrt(cost) : cost;
  std::vector<int8_t> shifts = shiftsForCosts(planned);
  const double error = meanErrorOf(real, shifts);
  const bool isBetter =
      errorAtOneRate(error, shifts) < kMargin * errorAtOneRate(best.error, best.shifts);
  if (isBetter) {
    best.shifts = std::move(shifts);
    best.error = error;
  }
  return isBetter;
}

}  // namespace

InputSteps chooseInputSteps(const InputStatistics& statistics,
                            const std::vector<int8_t>& dataFreeShifts, bool isKernel,
                            bool hasFewLevels) {
  const auto& [covariance, heldOut, count] = statistics;
  const size_t inputs = dataFreeShifts.size();
  const std::vector<float> variances = variancesOf(covariance, inputs);
  const double floor = shrinkageFor(count, variances).floor;
  std::vector<float> floored = variances;
  for (float& variance : floored) variance = static_cast<float>(variance + floor);
  const bool hasHeldOut = std::ranges::any_of(heldOut, [](float value) { return value != 0; });
  const std::vector<float> plainCosts =
      hasHeldOut ? costsOn(inOrder(heldOut, {}, false), inputs, {}) : floored;
  const double measured = meanErrorOf(plainCosts, dataFreeShifts);
  const double dataFreeError = measured > 0 ? measured : 1;
  InputSteps best{dataFreeShifts, dataFreeError, dataFreeError};
  const bool hasVariance = floor > 0;
  if (covariance.empty() || !hasVariance) return best;

  adoptIfBetter(best, floored, plainCosts, hasFewLevels);
  const double fewestRows =
      (isKernel ? kRowsPerKernelInput : kRowsPerInput) * static_cast<double>(inputs);
  if (covariance.size() != inputs * inputs || count < fewestRows) return best;
  std::vector<int32_t> order = hasFewLevels ? loudestFirst(variances) : std::vector<int32_t>();
  auto [couplings, costs] = factored(statistics, inputs, order);
  const std::vector<float> realCosts =
      hasHeldOut ? costsOn(inOrder(heldOut, order, false), inputs, couplings) : costs;
  if (adoptIfBetter(best, outOfOrder(costs, order), outOfOrder(realCosts, order), hasFewLevels)) {
    best.couplings = std::move(couplings);
    best.order = std::move(order);
  }
  return best;
}

std::vector<float> couplingsFor(const InputStatistics& statistics, size_t inputs,
                                const std::vector<int32_t>& order) {
  return factored(statistics, inputs, order).couplings;
}

}  // namespace tensorpress
