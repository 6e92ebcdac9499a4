#include "quantize/quantize.h"

#include <cmath>
#include <optional>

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

float medianFactor(Bytes codes) {
  const Histogram counts = countBytes(codes);
  size_t code = 0;
  for (size_t seen = counts[0]; 2 * seen < codes.size();) seen += counts[++code];
  return factorOf(code);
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
  for (const uint8_t code : fit.columns) inverses.push_back(1 / factorOf(code));
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const auto inverse = static_cast<float>(std::min(0x1p120, 1 / (fit.spread * factorOf(fit.rows[r]))));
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
  for (size_t at = 0; at < matrix.size(); at += matrix.size() / 4096 | 1, ++count) sum += std::min(8.F, std::abs(matrix.values()[at]));
  return kDeviationsPerMeanSize * sum / static_cast<double>(count);
}

Codes quantize(const Matrix& matrix, Element type, Usage usage, float relativeStep) {
  const Fit fit = fitMatrix(matrix, usage);
  const Matrix rest = normalised(matrix, fit);
  Codes codes{type, 0, fit.rows, fit.columns, fit.rowsFollowEachOther ? Pattern::LikeRowAbove : Pattern::Free, Buffer<int32_t>(matrix.size())};
  const size_t taps = usage.taps > 1 && matrix.columns() % usage.taps == 0 ? usage.taps : 0;
  const bool isSuited = suitsTrellis(matrix, fit) && relativeStep >= kFinestOnTrellis;
  if (isSuited && suitsPrediction(matrix, fit)) codes.prediction = takePrediction(rest, relativeStep * relativeStep / 12);
  const double deviation = isSuited ? deviationOf(rest) : 1;
  const double coarseness = relativeStep / deviation;
  if (!isSuited || coarseness > kCoarsestOnTrellis || (taps > 0 && matrix.rows() < kShortestChain)) {
    setUnit(fit.spread, relativeStep, rest, codes);
    roundToNearest(rest, taps, fit.rowsFollowEachOther ? 0 : pullToZero(static_cast<float>(coarseness)), codes);
    return codes;
  }
  setUnit(fit.spread, deviation * trellisUnit(coarseness), rest, codes);
  codes.pattern = matrix.rows() < kShortestChain ? Pattern::TrellisAlongRows : Pattern::TrellisDownColumns;
  const std::optional<Feedback> ofKernel = taps > 0 ? std::optional(Feedback::forKernel(taps)) : std::nullopt;
  const Buffer<float> errors(taps * matrix.rows());
  roundOnTrellis(rest, fit.zeros > 0, {ofKernel ? &*ofKernel : nullptr, errors}, codes);
  return codes;
}

Distortion distortionOf(const Matrix& original, const Codes& codes, Bytes restored) {
  return {sumOfSquares(original.values()),
          squaredDistance(original.values(), Matrix(restored, {codes.type}).values()),
          codes.step * medianFactor(codes.rows) * medianFactor(codes.columns)};
}

}  // namespace tensorpress
