#include "analyse/output_summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyse/confidence.h"

namespace tensorpress {
namespace {

// Among fewer classes, the divergence of one borderline sample would outweigh all others.
constexpr double kFewestClassesForKl = 32;

// The first columns of a tally. An energy, a variation and a noise for each part follow.
enum Column : uint8_t { kRows, kAgreements, kDivergence, kCosine, kValues, kPooled, kFirstPart };

class Tally {
 public:
  explicit Tally(size_t parts) : sums_(kFirstPart + 3 * parts) {}

  void add(std::span<const double> other) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += other[i];
  }
  [[nodiscard]] size_t size() const { return sums_.size(); }
  [[nodiscard]] double operator[](Column column) const { return sums_[column]; }
  [[nodiscard]] double energy(size_t part) const { return sums_[kFirstPart + 3 * part]; }
  [[nodiscard]] double noise(size_t part) const { return sums_[kFirstPart + 3 * part + 2]; }
  [[nodiscard]] double variation(size_t part) const { return sums_[kFirstPart + 3 * part + 1]; }
  [[nodiscard]] double signal(size_t part) const { return signalOf(energy(part), variation(part)); }
  [[nodiscard]] double squaredError(size_t part) const {
    return noise(part) == 0 ? 0 : noise(part) / signal(part);
  }

 private:
  std::vector<double> sums_;
};

// NaN is worse than any number.
bool isWorse(double error, double than) { return error > than || std::isnan(error); }

// The squared relative error of the mean of all rows, as a sentence's embedding is made of its
// tokens'. Errors that the rows share stay in it, while those of rounded activations cancel.
double pooledLoss(std::span<const float> expected, std::span<const float> actual, size_t columns) {
  std::vector<double> sums(columns), differences(columns);
  for (size_t first = 0; first < expected.size(); first += columns) {
    for (size_t i = 0; i < columns; ++i) {
      sums[i] += expected[first + i];
      differences[i] += actual[first + i] - expected[first + i];
    }
  }
  const auto energyOf = [](const std::vector<double>& values) {
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  };
  return energyOf(sums) > 0 ? energyOf(differences) / energyOf(sums) : 0;
}

// Each sample's `amountOf`, scaled so that their mean is the total over `whole`.
template <class Amount>
std::vector<double> sharesOf(const std::vector<Tally>& samples, double whole, Amount amountOf) {
  std::vector<double> shares;
  for (const Tally& sample : samples) {
    const double amount = amountOf(sample);
    shares.push_back(amount == 0 ? 0 : static_cast<double>(samples.size()) * amount / whole);
  }
  return shares;
}

}  // namespace

std::vector<double> tallyRun(std::span<const float> expected, std::span<const float> actual,
                             const std::vector<double>& shape, const OutputLayout& layout) {
  const OutputSums sums = measureOutput(expected, actual, shape, layout);
  const auto columns = static_cast<size_t>(shape.empty() ? 1 : shape.back());
  const ScoreSums scores =
      compareScores(static_cast<ScoreKind>(layout.scores), expected, actual, columns);
  // The scores of a row count only against each other, so one of them is not free.
  std::vector<double> tally{scores.rows,
                            scores.agreements,
                            scores.divergence,
                            sums.cosine,
                            static_cast<double>(expected.size()) - scores.rows,
                            shape.size() == 3 ? pooledLoss(expected, actual, columns) : 0};
  for (size_t part = 0; part < sums.energies.size(); ++part)
    tally.insert(tally.end(), {sums.energies[part], sums.variations[part], sums.noises[part]});
  return tally;
}

OutputSummary summarize(const std::vector<double>& tallies, const std::vector<int32_t>& samples,
                        const OutputLayout& layout) {
  if (samples.empty()) return {};
  const auto groups = static_cast<size_t>(layout.groups);
  Tally total(2 * groups + 1);
  std::vector<Tally> bySample(std::ranges::max(samples) + 1, total);
  for (size_t run = 0; run < samples.size(); ++run) {
    const auto row = std::span(tallies).subspan(run * total.size(), total.size());
    total.add(row);
    bySample[samples[run]].add(row);
  }

  OutputSummary summary;
  size_t worst = 0;
  for (size_t part = 0; part <= 2 * groups; ++part) {
    // The last parts are the rows about their own means, which count only where those are large.
    const bool hasOffset = total.signal(part) > 0 && total.signal(part) < total.energy(part);
    if (part > groups && !hasOffset) continue;
    summary.squaredError += total.squaredError(part);
    if (isWorse(total.squaredError(part), total.squaredError(worst))) worst = part;
  }
  for (size_t sample = 0; sample < bySample.size(); ++sample) {
    if (isWorse(bySample[sample].squaredError(worst),
                bySample[summary.worstSample].squaredError(worst)))
      summary.worstSample = sample;
  }
  summary.grade = summary.relativeError = std::sqrt(total.squaredError(worst));
  summary.losses =
      sharesOf(bySample, total.signal(worst), [&](const Tally& own) { return own.noise(worst); });
  const auto runs = static_cast<double>(samples.size());
  summary.pooledError = std::sqrt(total[kPooled] / runs);
  summary.pooledLosses = sharesOf(bySample, runs, [](const Tally& own) { return own[kPooled]; });
  summary.cosine = total[kCosine] / runs;
  summary.freedom = total[kValues] / static_cast<double>(bySample.size());
  if (summary.relativeError > 0 && std::isfinite(summary.relativeError)) {
    const double narrowSignal = signalOf(total.energy(worst), total.variation(worst) / 2);
    summary.excessOnNarrowSource = excessOfHardest(summary.losses, summary.freedom) *
                                   std::sqrt(std::min(2.0, total.signal(worst) / narrowSignal));
  }
  if (summary.relativeError > 0) {
    summary.margin =
        summary.relativeError * (uncertaintyOfError(summary.losses, summary.freedom) - 1);
  }
  summary.rows = total[kRows];
  summary.agreements = total[kAgreements];
  if (summary.rows == 0) return summary;

  summary.divergence = total[kDivergence] / summary.rows;
  if (layout.areSurelyScores && total[kValues] / summary.rows + 1 >= kFewestClassesForKl) {
    summary.grade = std::sqrt(summary.divergence);
    summary.losses =
        sharesOf(bySample, summary.rows, [](const Tally& own) { return own[kDivergence]; });
    summary.squaredError = summary.divergence / 2;
  }
  return summary;
}

}  // namespace tensorpress
