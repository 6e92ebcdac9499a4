#include "analyse/scaling.h"

#include <cmath>

#include "quantize/shifts.h"
#include "tensor/vectors.h"

namespace tensorpress {
namespace {

// For normal values.
constexpr double kDeviationsPerMeanSize = 1.2533;
// What is left to the data-free guess: other text has other words, and other pictures wake other
// channels. In a table that also scores the words, the errors of a rare one can make it the answer.
constexpr double kDataFreeShare = 0.5;
constexpr double kDataFreeShareOfTied = 0.85;
// So few rows of inputs tell less than the guess does.
constexpr double kRowsWorthNothing = 8;
// A piece of longer rows has too few of them to pay for a step for each column.
constexpr size_t kLongestScaledRow = 8192;
// In mean sizes of an output's weights. A finer one would leave loud inputs less room in 8 bits.
constexpr float kCoarsestForcedStep = 0.5;

std::vector<float> withMeanOne(const std::vector<float>& values) {
  const double mean = meanOf(values);
  return mean > 0 ? scaledBy(values, 1 / mean) : std::vector<float>(values.size(), 1);
}

// How much each output matters, with a mean of 1. Empty where nothing was measured.
std::vector<float> costsOfOutputs(const InputStatistics& ofInputs,
                                  const OutputStatistics& ofOutputs,
                                  const std::vector<int8_t>& dataFreeShifts) {
  std::vector<std::vector<float>> measures;
  for (const auto* const values : {&ofOutputs.sensitivity, &ofOutputs.lookups}) {
    if (values->size() == dataFreeShifts.size()) measures.push_back(withMeanOne(*values));
  }
  if (measures.empty()) return {};
  const bool isTied = !ofOutputs.lookups.empty() && !ofInputs.covariance.empty();
  const double guessed = std::min(1.0, (isTied ? kDataFreeShareOfTied : kDataFreeShare) +
                                           kRowsWorthNothing / (1 + ofInputs.count));
  std::vector<float> costs = factorsOf(dataFreeShifts);
  for (float& cost : costs) cost = static_cast<float>(1 / (double{cost} * cost));
  costs = scaledBy(withMeanOne(costs), guessed);
  for (const std::vector<float>& measure : measures)
    costs = sumsOf(costs, scaledBy(measure, (1 - guessed) / static_cast<double>(measures.size())));
  return costs;
}

Shifts dataFreeShiftsOf(const LineSizes& sizes, const Usage& usage, const WeightLayout& layout,
                        bool isWide) {
  LineShifts fit = fitTensor(sizes, layout.matrices, usage);
  if (isWide) std::ranges::fill(fit.columns, 0);
  Shifts shifts =
      usage.outputsAreColumns ? Shifts{fit.rows, fit.columns} : Shifts{fit.columns, fit.rows};
  for (size_t i = 0; i < layout.emphasis.size(); ++i)
    shifts.outputShifts[i] = static_cast<int8_t>(shifts.outputShifts[i] + layout.emphasis[i]);
  if (layout.gains.size() == shifts.inputShifts.size())
    shifts.inputShifts = boundedByGains(shifts.inputShifts, layout.gains);
  return shifts;
}

// An outlier must fit in its output's codes, and so sets that output's step. A loud input's small
// factor would make it larger still. The output's other weights would then round to 0, and error
// feedback would push whole steps onto a few of them.
std::vector<int8_t> withRoomForOutliers(std::vector<int8_t> inputShifts, const LineSizes& sizes,
                                        const Usage& usage, float largestCode) {
  if (largestCode == 0) return inputShifts;
  const std::vector<float> peaks = usage.outputsAreColumns
                                       ? scaledBy(sizes.rowPeaks, 1 / meanOf(sizes.rowSizes))
                                       : sizes.columnPeaks;
  return raisedForPeaks(std::move(inputShifts), peaks, largestCode * kCoarsestForcedStep);
}

}  // namespace

Scaling scaleWeight(const LineSizes& sizes, const Usage& usage, const WeightLayout& layout,
                    const InputStatistics& ofInputs, const OutputStatistics& ofOutputs) {
  const bool isWide =
      usage.outputsAreColumns && sizes.columnSizes.size() / layout.matrices > kLongestScaledRow;
  const Shifts dataFree = dataFreeShiftsOf(sizes, usage, layout, isWide);
  InputSteps inputs =
      chooseInputSteps(ofInputs, dataFree.inputShifts, usage.taps > 1, layout.hasFewLevels);
  std::vector<float> outputCosts =
      isWide ? std::vector<float>() : costsOfOutputs(ofInputs, ofOutputs, dataFree.outputShifts);

  Scaling scaling{withRoomForOutliers(inputs.shifts, sizes, usage, layout.largestCode),
                  outputCosts.empty() ? dataFree.outputShifts : shiftsForCosts(outputCosts)};
  outputCosts.resize(scaling.outputShifts.size(), 1);
  scaling.inputSizes = usage.outputsAreColumns ? sizes.rowSizes : withMeanOne(sizes.columnSizes);
  scaling.outputSizes = usage.outputsAreColumns ? withMeanOne(sizes.columnSizes) : sizes.rowSizes;
  const auto spreadWith = [&](const auto& shifts) {
    return kDeviationsPerMeanSize * meanOverFactors(scaling.inputSizes, shifts.inputShifts) *
           meanOverFactors(scaling.outputSizes, shifts.outputShifts);
  };
  // Rounding to a step of 1 errs by a twelfth, squared.
  const auto layerErrorWith = [&](const auto& shifts, double inputError) {
    const double spread = spreadWith(shifts);
    return spread * spread * inputError * meanErrorOf(outputCosts, shifts.outputShifts) / 12;
  };
  scaling.spread = spreadWith(scaling);
  scaling.layerError = layerErrorWith(scaling, inputs.error);
  scaling.gain = std::sqrt(layerErrorWith(dataFree, inputs.dataFreeError) / scaling.layerError);
  if (!ofOutputs.sensitivity.empty())
    scaling.outputError = scaling.layerError * meanOf(ofOutputs.sensitivity);
  scaling.columnMeans = scaledBy(sizes.columnSums, static_cast<double>(layout.matrices) /
                                                       static_cast<double>(sizes.rowSizes.size()));
  scaling.couplings = std::move(inputs.couplings);
  scaling.order = std::move(inputs.order);
  return scaling;
}

Shifts alignedWithBase(const Shifts& own, const std::vector<float>& inputScales,
                       const std::vector<float>& outputScales, float unit) {
  Shifts aligned{followedShifts(shiftsOfScales(inputScales, 1), own.inputShifts),
                 followedShifts(shiftsOfScales(outputScales, unit), own.outputShifts)};
  const auto octavesIn = [](const Shifts& shifts) {
    return meanOctavesOf(shifts.inputShifts) + meanOctavesOf(shifts.outputShifts);
  };
  aligned.spread = own.spread * fromOctaves(octavesIn(own) - octavesIn(aligned));
  return aligned;
}

}  // namespace tensorpress
