#include <cmath>
#include <utility>

#include "analyse/cells.h"
#include "analyse/outputs.h"

namespace tensorpress {
namespace {

// A row's offset may come on top of its cells' own, or make those mere chance.
struct RowSums {
  double energy = 0;
  Scatter values;
  Scatter offMeans;
  Scatter errors;

  void add(double value, double offMean, double error) {
    energy += value * value;
    values.add(value);
    offMeans.add(offMean);
    errors.add(error);
  }

  void addTo(OutputSums& sums, size_t part) const {
    if (values.count < 2) return;
    sums.energies[part] += energy;
    sums.variations[part] += std::min(values.total(), offMeans.total());
    sums.noises[part] += errors.total();
  }
};

}  // namespace

OutputSums measureOutput(std::span<const float> expected, std::span<const float> actual,
                         const std::vector<double>& shape, const OutputLayout& layout) {
  const std::vector<double> zeros(2 * layout.groups + 1);
  OutputSums sums{zeros, zeros, zeros};
  const size_t masks = layout.groups;
  const auto width = shape.empty() ? 1 : static_cast<size_t>(shape.back());
  std::vector<RowSums> rows(layout.groups);
  const auto endRow = [&] {
    for (size_t group = 0; group < rows.size(); ++group)
      std::exchange(rows[group], {}).addTo(sums, masks + 1 + group);
  };
  size_t rowEnd = width;
  double product = 0;
  double energy = 0;
  double actualEnergy = 0;
  forEachCell(shape, layout.shape, [&](size_t at, size_t cell) {
    if (at == rowEnd) {
      endRow();
      rowEnd += width;
    }
    const double value = expected[at];
    const double error = actual[at] == expected[at] ? 0 : actual[at] - value;
    const int8_t flags = layout.cells[cell];
    const bool isMask =
        (flags & kIsOffset) == 0 && (value < layout.lowest || value > layout.highest);
    const size_t part = isMask ? masks : flags & kGroupBits;
    sums.noises[part] += error * error;
    const bool isBlank = value == 0 && (flags & kCountsZeros) == 0;
    if (isBlank) actualEnergy += error * error;
    if (isBlank || std::isinf(value) ||
        ((flags & kIsConstant) != 0 && expected[at] == layout.means[cell]))
      return;
    const double offMean = isMask ? value : value - layout.means[cell];
    sums.energies[part] += value * value;
    sums.variations[part] += offMean * offMean;
    if (isMask) return;
    rows[part].add(value, offMean, error);
    product += value * actual[at];
    energy += value * value;
    actualEnergy += double{actual[at]} * actual[at];
  });
  endRow();
  if (energy + actualEnergy != 0) sums.cosine = product / std::sqrt(energy * actualEnergy);
  if (!std::isfinite(sums.cosine)) sums.cosine = 0;
  return sums;
}

double signalOf(double energy, double variation) {
  // Ordinary outputs have a mean too, such as ReLU's. Up to this many times the variation it counts
  // in full, which keeps their errors what people expect. Past that it fades quickly.
  constexpr double kOrdinaryOffset = 3;
  const double offset = energy - variation;
  if (offset <= kOrdinaryOffset * variation) return energy;
  const double fade = kOrdinaryOffset * variation / offset;
  return variation + offset * fade * fade * fade;
}

}  // namespace tensorpress
