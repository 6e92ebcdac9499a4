#include "quantize/quantize.h"

#include <cmath>

#include "quantize/predict.h"
#include "quantize/viterbi.h"
#include "tensor/compare.h"

namespace tensorpress {
namespace {

// The trellis has the smaller unit, so its codes would be too large at the very finest steps.
constexpr float kFinestOnTrellis = 4 * kFinestStep;
// In deviations. Past this, nearly all codes are 0.
constexpr double kCoarsestOnTrellis = 4;
constexpr size_t kShortestChain = 16;
constexpr float kLargestCode = 0x1p26F;

float medianFactor(Bytes codes) {
  const Histogram counts = countBytes(codes);
  size_t code = 0;
  for (size_t seen = counts[0]; 2 * seen < codes.size();) seen += counts[++code];
  return factorOf(code);
}

// A line far below its step often meets huge inputs. Rounding makes it 0, which costs it little,
// but the trellis would make it ±1. Returns whether there is such a line.
bool clearFaintLines(const Matrix& values, float relativeStep) {
  const float limit = relativeStep / 2;
  std::vector<float> columnPeaks(values.columns());
  float* __restrict const peaks = columnPeaks.data();
  bool found = false;
  for (size_t r = 0; r < values.rows(); ++r) {
    const std::span<float> row = values.row(r);
    for (size_t c = 0; c < row.size(); ++c) peaks[c] = std::max(peaks[c], std::abs(row[c]));
    if (row.size() < kShortestChain ||
        !std::ranges::all_of(row, [=](float value) { return std::abs(value) < limit; }))
      continue;
    std::ranges::fill(row, 0.F);
    found = true;
  }
  for (size_t c = 0; values.rows() >= kShortestChain && c < values.columns(); ++c) {
    if (columnPeaks[c] >= limit) continue;
    for (size_t r = 0; r < values.rows(); ++r) values.row(r)[c] = 0;
    found = true;
  }
  return found;
}

// Turns `values` and the prediction from spreads into codes that lie `unit` spreads apart.
void setUnit(double spread, double unit, const Matrix& values, Codes& codes) {
  // These bounds keep every step a normal, finite float.
  codes.step = static_cast<float>(std::clamp(spread * unit, 0x1p-110, 0x1p110));
  const auto scale = static_cast<float>(spread / codes.step);
  for (float& value : values.values()) value *= scale;
  for (float& component : codes.prediction.units) component *= scale;
}

}  // namespace

Matrix normalised(const Matrix& matrix, const Fit& fit) {
  Matrix result(matrix.rows(), matrix.columns());
  std::vector<float> inverses;
  inverses.reserve(fit.columns.size());
  for (const uint8_t code : fit.columns) inverses.push_back(1 / factorOf(code));
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const auto inverse =
        static_cast<float>(std::min(0x1p120, 1 / (fit.spread * factorOf(fit.rows[r]))));
    const float* const from = matrix.row(r).data();
    float* __restrict const to = result.row(r).data();
    for (size_t c = 0; c < inverses.size(); ++c) to[c] = from[c] * inverse * inverses[c];
  }
  return result;
}

double deviationOf(const Matrix& matrix) {
  constexpr double kDeviationsPerMeanSize = 1.2533;
  double sum = 0x1p-100;
  size_t count = 0;
  for (size_t at = 0; at < matrix.size(); at += matrix.size() / 4096 | 1, ++count)
    sum += std::min(8.F, std::abs(matrix.values()[at]));
  return kDeviationsPerMeanSize * sum / static_cast<double>(count);
}

Codes quantize(const Matrix& matrix, Element type, const Usage& usage, float relativeStep) {
  Fit fit = fitMatrix(matrix, usage);
  const bool isBytes = Elements{type}.isByte();
  // The codec that predicts from the row above has no 8-bit types, and 8-bit weights are often 0 by
  // chance.
  if (isBytes) fit.rowsFollowEachOther = false;
  if (isBytes && fit.zeros <= matrix.size() / 8) fit.zeros = 0;
  const Matrix rest = normalised(matrix, fit);
  Codes codes{type,
              0,
              fit.rows,
              fit.columns,
              fit.rowsFollowEachOther ? Pattern::LikeRowAbove : Pattern::Free,
              Buffer<int32_t>(matrix.size())};
  const size_t taps = usage.taps > 1 && matrix.columns() % usage.taps == 0 ? usage.taps : 0;
  const bool hasFeedback = usage.feedback.inputs > 0;
  const bool isSuited =
      suitsTrellis(matrix, fit) && relativeStep >= kFinestOnTrellis && !usage.avoidsTrellis;
  const bool keepsZeros =
      (isSuited && !hasFeedback && clearFaintLines(rest, relativeStep)) || fit.zeros > 0;
  if (isSuited && suitsPrediction(matrix, fit) && !usage.fitsBytes)
    codes.prediction = takePrediction(rest, relativeStep * relativeStep / 12);
  // In 8 bits, all pieces of a tensor get the same step.
  const double deviation = isSuited && !usage.fitsBytes ? deviationOf(rest) : 1;
  const double coarseness = relativeStep / deviation;

  // Feedback goes from input to input.
  const bool linesAreRows =
      usage.outputsAreColumns || (!hasFeedback && taps == 0 && matrix.rows() < kShortestChain);
  const bool isOnTrellis = isSuited && coarseness <= kCoarsestOnTrellis &&
                           (linesAreRows ? matrix.columns() : matrix.rows()) >= kShortestChain;
  if (isOnTrellis)
    codes.pattern = linesAreRows ? Pattern::TrellisAlongRows : Pattern::TrellisDownColumns;
  setUnit(fit.spread, isOnTrellis ? deviation * trellisUnit(coarseness) : relativeStep, rest,
          codes);
  const float toZero = fit.rowsFollowEachOther ? 0 : pullToZero(static_cast<float>(coarseness));
  if (!isOnTrellis && !hasFeedback && !usage.fitsBytes) {
    roundToNearest(rest, taps, toZero, codes);
    return codes;
  }
  const size_t kernelTaps = hasFeedback ? 0 : taps;
  const std::vector<float> kernelShares =
      kernelTaps > 0 ? sharesOfKernel(taps) : std::vector<float>();
  const Buffer<float> kernelErrors(kernelTaps * matrix.rows());
  const Feedback feedback =
      hasFeedback ? usage.feedback : Feedback{kernelTaps, kernelShares.data(), kernelErrors};
  roundLines(rest,
             {linesAreRows, keepsZeros, !hasFeedback && linesAreRows == usage.outputsAreColumns,
              usage.fitsBytes ? 127 : kLargestCode, toZero, feedback},
             codes);
  return codes;
}

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored) {
  // A stretch at a time, which stays in the cache.
  constexpr size_t kStretch = 4096;
  const size_t width = widthOfWeight(codes.type);
  Distortion total{0, 0, codes.step * medianFactor(codes.rows) * medianFactor(codes.columns)};
  for (size_t at = 0; at < original.size(); at += kStretch) {
    const auto exact = original.values().subspan(at, std::min(kStretch, original.size() - at));
    const Matrix rounded(restored.subspan(at * width, exact.size() * width), {codes.type});
    total.signal += sumOfSquares(exact);
    total.noise += squaredDistance(exact, rounded.values());
  }
  return total;
}

}  // namespace tensorpress
