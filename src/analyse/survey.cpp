#include "analyse/survey.h"

#include <cmath>

#include "base/logarithm.h"
#include "code/classes.h"
#include "code/probe.h"
#include "quantize/lanes.h"
#include "quantize/predict.h"
#include "quantize/rounding.h"

namespace tensorpress {
namespace {

constexpr size_t kSampledValues = 4096;
constexpr double kBytesPerBlock = 40;
// What Huffman coding adds to the entropy.
constexpr double kBitsLostOnGrid = 0.03;
// The step for which predictions are fitted: that of about 4 bits.
constexpr double kUsualStep = 0.25;

// Some of the values that will be coded.
std::vector<float> sampleOf(const Matrix& matrix, bool lessRowAbove) {
  const size_t count = std::min(matrix.size(), kSampledValues);
  const size_t span = matrix.size() / count;
  std::vector<float> sample(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t at = i * span + hashToBits(i, 24) % span;
    sample[i] =
        matrix.values()[at] -
        (lessRowAbove && at >= matrix.columns() ? matrix.values()[at - matrix.columns()] : 0);
  }
  return sample;
}

// The bits a value that classes save where lines differ in spread, at a fine step.
double savedByClasses(const Matrix& matrix) {
  std::vector<double> rows;
  std::vector<float> columns(roundUp(matrix.columns(), 4));
  for (size_t r = 0; r < matrix.rows(); ++r) {
    Vec total = wasm_f32x4_splat(0);
    forEachFour(matrix.row(r), [&](Vec values, size_t c) {
      total = wasm_f32x4_add(total, wasm_f32x4_abs(values));
      storeVec(&columns[c], wasm_f32x4_add(loadVec(&columns[c]), wasm_f32x4_abs(values)));
    });
    rows.push_back(sumOfLanes(total));
  }
  double variance = 0;
  for (const auto& octaves :
       {octavesOfLines(rows, matrix.columns()),
        octavesOfLines(std::vector<double>(columns.data(), &columns[matrix.columns() - 1] + 1),
                       matrix.rows())}) {
    for (const double octave : octaves)
      variance += octave * octave / static_cast<double>(octaves.size());
  }
  // The entropy of a mix of normal values, less that of each alone.
  return portableLog2(1 + 0.8 * variance) / 2;
}

// What the trellis saves against rounding, by the bits that rounding takes. Measured on normal
// values.
double savedByTrellis(double bits) { return std::min(0.155, 0.06 * bits); }

double bitsPerValue(std::span<const float> sample, float step) {
  constexpr float kLargest = 127;
  Histogram counts{};
  double excessBits = 0;
  for (const float value : sample) {
    const float size = std::abs(value) / step;
    const auto code = static_cast<int>(std::min(size, kLargest) + 0.5F - pullToZero(step));
    ++counts[static_cast<uint8_t>(value < 0 ? -code : code)];
    if (size > kLargest) excessBits += 4 + portableLog2(size / kLargest);
  }
  // A sample's entropy falls short by this much for each symbol (Miller and Madow).
  const double bias = 0.72 * static_cast<double>(counts.size() - std::ranges::count(counts, 0));
  return entropyOf(counts) + (excessBits + bias) / static_cast<double>(sample.size());
}

std::vector<float> peaksOfOutputs(const Matrix& matrix, bool outputsAreColumns) {
  std::vector<float> peaks(outputsAreColumns ? matrix.columns() : matrix.rows());
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const std::span<const float> row = matrix.row(r);
    if (outputsAreColumns) {
      float* __restrict const ofColumns = peaks.data();
      for (size_t c = 0; c < row.size(); ++c)
        ofColumns[c] = std::max(ofColumns[c], std::abs(row[c]));
      continue;
    }
    Vec peak = wasm_f32x4_splat(0);
    forEachFour(row, [&](Vec four, size_t) { peak = wasm_f32x4_pmax(peak, wasm_f32x4_abs(four)); });
    peaks[r] = std::ranges::max(lanesOf<float>(peak));
  }
  return peaks;
}

double bytesOf(Bytes codes) {
  return codes.empty() ? 0 : entropyOf(countBytes(codes)) * static_cast<double>(codes.size()) / 8;
}

}  // namespace

Survey surveyPiece(Bytes data, Elements elements, const Usage& usage, bool measuresExact) {
  const Matrix matrix(data, elements);
  const auto count = static_cast<double>(matrix.size());
  Survey survey{examine(matrix, elements.type)};

  const ValueSample values = sampleValues(data, elements.width());
  const bool repeats = 2 * values.distinct < values.size ||
                       8 * values.commonestCount > values.size || repeatedShare(data) > 0.25;
  if (measuresExact || repeats || survey.finding != Finding::Ordinary) {
    Writer exact;
    encodeElements(data, elements, exact);
    survey.exactBytes = static_cast<double>(std::min(exact.size(), data.size()));
  }
  if (survey.finding == Finding::Ordinary && values.distinct <= 3 && 4 * survey.exactBytes <= count)
    survey.finding = Finding::Mask;

  survey.bytes.fill(kBytesPerBlock);
  if (survey.finding == Finding::NotFinite) return survey;
  matrix.subtractFromRows(usage.offsets);
  const Fit fit = fitMatrix(matrix, elements.type, usage);
  const bool hasClasses = matrix.size() >= kFewestForTrellis && !fit.rowsFollowEachOther;
  if (fit.spread == 0) return survey;
  const Matrix rest = normalised(matrix, fit);
  const bool isOnTrellis = suitsTrellis(matrix, fit);
  survey.suitsTrellis =
      isOnTrellis && (usage.outputsAreColumns ? matrix.columns() : matrix.rows()) >= kShortestChain;
  if (usage.spread > 0) survey.peaks = peaksOfOutputs(rest, usage.outputsAreColumns);
  double sideBytes = bytesOf(fit.rows) + bytesOf(fit.columns);
  if (isOnTrellis && usage.mayPredict && suitsPrediction(matrix, fit)) {
    const Prediction prediction = takePrediction(rest, kUsualStep * kUsualStep / 12);
    sideBytes += bytesOf(prediction.rows) + bytesOf(prediction.columns);
  }
  const double byClasses = hasClasses ? savedByClasses(rest) : 0;
  const std::vector<float> sample = sampleOf(rest, fit.rowsFollowEachOther);
  for (size_t rung = 0; rung < kRungs; ++rung) {
    const double rounded = bitsPerValue(sample, stepOfRung(rung));
    const double saved =
        byClasses * std::min(1.0, rounded / 3) + (isOnTrellis ? savedByTrellis(rounded) : 0);
    survey.bytes[rung] += sideBytes + (hasClasses ? std::max(rounded / 2, rounded - saved)
                                                  : rounded + kBitsLostOnGrid) *
                                          count / 8;
  }
  return survey;
}

}  // namespace tensorpress
