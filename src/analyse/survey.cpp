#include "analyse/survey.h"

#include <cmath>

#include "base/logarithm.h"
#include "code/probe.h"

namespace tensorpress {
namespace {

constexpr size_t kSampledValues = 4096;
// What coding adds to the entropy.
constexpr double kBitsLostPerValue = 0.03;
constexpr double kBytesPerBlock = 40;

// Some of the values that will be coded, in units of their spread.
std::vector<float> sampleOf(const Matrix& matrix, const Fit& fit) {
  const size_t count = std::min(matrix.size(), kSampledValues);
  const size_t span = matrix.size() / count;
  std::vector<float> sample(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t at = i * span + hashToBits(i, 24) % span;
    const size_t columns = matrix.columns();
    const float above = fit.rowsFollowEachOther && at >= columns ? matrix.values()[at - columns] : 0;
    const double unit = fit.spread * factorOf(fit.rows[at / columns]) * factorOf(fit.columns[at % columns]);
    sample[i] = static_cast<float>((matrix.values()[at] - above) / unit);
  }
  return sample;
}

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

double bytesOfFactors(Bytes codes) {
  return entropyOf(countBytes(codes)) * static_cast<double>(codes.size()) / 8;
}

}  // namespace

Survey surveyPiece(Bytes data, Elements elements, Usage usage, bool measuresExact) {
  const Matrix matrix(data, elements);
  const auto count = static_cast<double>(matrix.size());
  Survey survey{examine(matrix, elements.type)};

  const ValueSample values = sampleValues(data, elements.width());
  const bool repeats = 2 * values.distinct < values.size || 8 * values.commonestCount > values.size ||
                       repeatedShare(data) > 0.25;
  if (measuresExact || repeats || survey.finding != Finding::Ordinary) {
    Writer exact;
    encodeElements(data, elements, exact);
    survey.exactBytes = static_cast<double>(std::min(exact.size(), data.size()));
  }
  if (survey.finding == Finding::Ordinary && values.distinct <= 3 && 4 * survey.exactBytes <= count) survey.finding = Finding::Mask;

  survey.bytes.fill(kBytesPerBlock);
  if (survey.finding == Finding::NotFinite || survey.finding == Finding::Zeros) return survey;
  const Fit fit = fitMatrix(matrix, usage);
  if (fit.spread == 0) return survey;
  const std::vector<float> sample = sampleOf(matrix, fit);
  for (size_t rung = 0; rung < kRungs; ++rung) {
    survey.bytes[rung] += bytesOfFactors(fit.rows) + bytesOfFactors(fit.columns) +
                          (bitsPerValue(sample, stepOfRung(rung)) + kBitsLostPerValue) * count / 8;
  }
  return survey;
}

}  // namespace tensorpress
