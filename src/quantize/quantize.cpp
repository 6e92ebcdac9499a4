#include "quantize/quantize.h"

#include <cmath>

#include "quantize/blocks.h"
#include "quantize/predict.h"
#include "quantize/rounding.h"
#include "quantize/viterbi.h"
#include "tensor/compare.h"

namespace tensorpress {
namespace {

// The trellis has the smaller unit, so its codes would be too large at the very finest steps.
constexpr float kFinestOnTrellis = 4 * kFinestStep;
// In deviations. Past this, nearly all codes are 0.
constexpr double kCoarsestOnTrellis = 4;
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

// Of a typical value, whatever the outliers are.
double deviationOf(const Matrix& matrix) {
  constexpr double kDeviationsPerMeanSize = 1.2533;
  double sum = 0x1p-100;
  size_t count = 0;
  for (size_t at = 0; at < matrix.size(); at += matrix.size() / 4096 | 1, ++count)
    sum += std::min(8.F, std::abs(matrix.values()[at]));
  return kDeviationsPerMeanSize * sum / static_cast<double>(count);
}

// The steps from a fitted matrix to its codes, in their order.
class Quantizer {
 public:
  Quantizer(const Matrix& matrix, Element type, const Usage& usage, float step)
      : usage_(usage),
        step_(step),
        fit_(fitMatrix(matrix, type, usage)),
        rest_(normalised(matrix, fit_)),
        codes_{type,
               0,
               fit_.rows,
               fit_.columns,
               fit_.rowsFollowEachOther ? Pattern::LikeRowAbove : Pattern::Free,
               Buffer<int32_t>(matrix.size())},
        keepsZeros_(fit_.zeros > 0) {}

  Codes run() && {
    if (wantsTrellis()) {
      prepareForTrellis();
      enterTrellis();
    }
    scaleToCodes();
    round();
    return std::move(codes_);
  }

 private:
  [[nodiscard]] bool isFixed() const { return usage_.isFixed(); }
  [[nodiscard]] bool hasFeedback() const { return usage_.feedback.inputs > 0; }
  [[nodiscard]] bool isOnTrellis() const { return codes_.pattern >= Pattern::TrellisDownColumns; }
  [[nodiscard]] double coarseness() const { return step_ / deviation_; }

  [[nodiscard]] size_t taps() const {
    return usage_.taps > 1 && rest_.columns() % usage_.taps == 0 ? usage_.taps : 0;
  }

  // Feedback goes from input to input.
  [[nodiscard]] bool linesAreRows() const {
    return usage_.outputsAreColumns || (!hasFeedback() && usage_.grid.block == 0 && taps() == 0 &&
                                        rest_.rows() < kShortestChain);
  }

  [[nodiscard]] bool wantsTrellis() const {
    if (isFixed()) return usage_.grid.isOnTrellis && rest_.size() >= kFewestForTrellis;
    return suitsTrellis(rest_, fit_) && step_ >= kFinestOnTrellis;
  }

  void prepareForTrellis() {
    if (!hasFeedback() && usage_.grid.block == 0 && clearFaintLines(rest_, step_))
      keepsZeros_ = true;
    if (usage_.mayPredict && suitsPrediction(rest_, fit_))
      codes_.prediction = takePrediction(rest_, step_ * step_ / 12);
    if (!isFixed()) deviation_ = deviationOf(rest_);
  }

  void enterTrellis() {
    const size_t chain = linesAreRows() ? rest_.columns() : rest_.rows();
    if (coarseness() > kCoarsestOnTrellis || chain < kShortestChain) return;
    codes_.pattern = linesAreRows() ? Pattern::TrellisAlongRows : Pattern::TrellisDownColumns;
  }

  // The values and their prediction are in spreads until now.
  void scaleToCodes() {
    const double spreads = isOnTrellis() ? deviation_ * trellisUnit(coarseness()) : step_;
    // These bounds keep every step a normal, finite float.
    codes_.step = isFixed()
                      ? usage_.grid.unit
                      : static_cast<float>(std::clamp(fit_.spread * spreads, 0x1p-110, 0x1p110));
    const auto scale = static_cast<float>(fit_.spread / codes_.step);
    for (float& value : rest_.values()) value *= scale;
    for (float& component : codes_.prediction.units) component *= scale;
    if (usage_.grid.block == 0) return;
    codes_.blockFactors = fitBlocks(rest_, usage_.grid);
    scaleBlocks(rest_, codes_.blockFactors, true);
  }

  void round() {
    const float toZero =
        fit_.rowsFollowEachOther ? 0 : pullToZero(static_cast<float>(coarseness()));
    if (!isOnTrellis() && !hasFeedback() && !isFixed())
      return roundToNearest(rest_, taps(), toZero, codes_);
    Rounding rounding{
        .linesAreRows = linesAreRows(),
        .keepsZeros = keepsZeros_,
        .balances = !hasFeedback() && linesAreRows() == usage_.outputsAreColumns,
        .largestCode = isFixed() ? usage_.grid.largestCode : kLargestCode,
        .lowestCode = isFixed() ? -usage_.grid.largestCode - (usage_.grid.isNibbles() ? 1.F : 0.F)
                                : -kLargestCode,
        .toZero = toZero,
        .feedback = usage_.feedback};
    if (hasFeedback() || taps() == 0) return roundLines(rest_, rounding, codes_);
    // Even without statistics, a kernel's taps are known to see much the same.
    const std::vector<float> couplings = couplingsOfKernel(taps());
    const Buffer<float> errors(taps() * rest_.rows());
    rounding.feedback = {taps(), couplings.data(), errors};
    roundLines(rest_, rounding, codes_);
  }

  const Usage& usage_;
  float step_;
  Fit fit_;
  Matrix rest_;
  Codes codes_;
  bool keepsZeros_;
  double deviation_ = 1;  // of `rest_`, in spreads
};

// Raises the codes that restore to -128. On the trellis they move by 4, which keeps its path. A 0
// may lie off the path, and can't: the result is then false.
bool raiseLowest(Codes& codes) {
  constexpr uint8_t kLowest = 0x80;
  const bool isOnTrellis = codes.pattern >= Pattern::TrellisDownColumns;
  const Buffer<> restored(codes.values.size());
  for (bool hasRaised = true; hasRaised;) {
    hasRaised = false;
    restoreCodes(codes, restored);
    for (size_t i = 0; i < restored.size(); ++i) {
      if (restored[i] != kLowest) continue;
      if (isOnTrellis && codes.values[i] == 0) return false;
      codes.values[i] += isOnTrellis ? 4 : 1;
      hasRaised = true;
    }
  }
  return true;
}

Codes quantizeSymmetric(const Matrix& matrix, Usage usage, float relativeStep) {
  // Aiming half a step short of the limit costs less than raising a code afterwards.
  const Fit fit = fitMatrix(matrix, Element::Int8, usage);
  const Matrix aims(matrix.rows(), matrix.columns());
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const auto halfStep = static_cast<float>(relativeStep * fit.spread * factorOf(fit.rows[r]) / 2);
    for (size_t c = 0; c < matrix.columns(); ++c) {
      const float lowest = std::min(0.F, halfStep * factorOf(fit.columns[c]) - 127.5F);
      aims.row(r)[c] = std::max(matrix.row(r)[c], lowest);
    }
  }
  // Without a prediction, a 0 restores to 0.
  for (;; usage.mayPredict = false) {
    Codes codes = Quantizer(aims, Element::Int8, usage, relativeStep).run();
    if (raiseLowest(codes)) return codes;
  }
}

}  // namespace

Codes quantize(const Matrix& matrix, Element type, const Usage& usage, float relativeStep) {
  if (usage.isSymmetric && type == Element::Int8)
    return quantizeSymmetric(matrix, usage, relativeStep);
  return Quantizer(matrix, type, usage, relativeStep).run();
}

Codes withoutFactors(Codes codes, Element type) {
  codes.type = type;
  codes.step = 1;
  std::ranges::fill(codes.rows, kUnitFactor);
  std::ranges::fill(codes.columns, kUnitFactor);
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
