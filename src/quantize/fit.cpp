// Chooses the factors for a piece of a tensor, from that piece alone.
#include <cmath>

#include "base/logarithm.h"
#include "quantize/lanes.h"
#include "quantize/quantize.h"

namespace tensorpress {
namespace {

// A line this far below the others is dead, and gets no finer step.
constexpr double kOutputFloor = 0x1p-24;
constexpr double kInputFloor = 0x1p-10;
// A value counts for no more than this many times its row's usual size. Else one outlier, or one
// column with a large offset, would coarsen the step of all others.
constexpr float kOutlierRatio = 8;
// Fewer values tell a column's size, but not its mean apart from its variance.
constexpr size_t kRowsForVariance = 16;
// At the finest step, this many spreads are the largest code.
constexpr double kLargestRatio = 0x1p25 * kFinestStep;

// Features and position tables change slowly from row to row. Rows that only share a mean are as
// near to far rows, and where that mean can be predicted, they are better off on the trellis.
bool rowsFollowEachOther(const Matrix& matrix) {
  const auto values = matrix.values();
  const size_t pairs = matrix.size() - matrix.columns();
  const size_t farOff = matrix.rows() / 2 * matrix.columns();
  double signal = 0;
  double change = 0;
  double farChange = 0;
  for (size_t i = 0; i < pairs; i += pairs / 1024 | 1) {
    const double next = values[i + matrix.columns()];
    const double far = values[(i + farOff) % matrix.size()];
    signal += next * next;
    change += (next - values[i]) * (next - values[i]);
    farChange += (far - values[i]) * (far - values[i]);
  }
  const bool canPredict = matrix.size() >= kFewestForTrellis && matrix.rows() >= kRowsForVariance;
  return change < signal / 4 && (!canPredict || change < farChange / 3);
}

struct RowSize {
  float largest = 0;
  float limit = 0;    // where outliers begin
  double energy = 0;  // the sum of squares, with outliers at the limit
  size_t zeros = 0;
};

RowSize measureRow(std::span<const float> row) {
  // For normal values, the mean of the square root, squared, is 0.676 deviations.
  constexpr double kDeviationsPerRootMean = 1.48;
  const Vec zero = wasm_f32x4_splat(0);
  Vec roots = zero;
  Vec nonzeros = zero;
  Vec largest = zero;
  forEachFour(row, [&](Vec values, size_t) {
    const Vec sizes = wasm_f32x4_abs(values);
    roots = wasm_f32x4_add(roots, wasm_f32x4_sqrt(sizes));
    nonzeros =
        wasm_f32x4_add(nonzeros, wasm_v128_and(wasm_f32x4_gt(sizes, zero), wasm_f32x4_splat(1)));
    largest = wasm_f32x4_pmax(largest, sizes);
  });
  const double rootMean = sumOfLanes(roots) / std::max(1.0, sumOfLanes(nonzeros));
  const auto limit = static_cast<float>(
      std::clamp(kOutlierRatio * kDeviationsPerRootMean * rootMean * rootMean, 0x1p-120, 0x1p120));
  Vec squares = zero;
  forEachFour(row, [&](Vec values, size_t) {
    const Vec shares = wasm_f32x4_pmin(
        wasm_f32x4_splat(1), wasm_f32x4_mul(wasm_f32x4_abs(values), wasm_f32x4_splat(1 / limit)));
    squares = wasm_f32x4_add(squares, wasm_f32x4_mul(shares, shares));
  });
  return {std::ranges::max(lanesOf<float>(largest)), limit, sumOfLanes(squares) * limit * limit,
          row.size() - static_cast<size_t>(sumOfLanes(nonzeros))};
}

struct ColumnSizes {
  std::vector<double> energies;
  std::vector<double> variances;  // times the number of rows
};

// Of the values over their row's factor.
ColumnSizes measureColumns(const Matrix& matrix, std::span<const RowSize> rows, Bytes factors) {
  // In this unit, squares neither overflow nor vanish.
  const double unit = std::ranges::max(rows, {}, &RowSize::limit).limit;
  std::vector<float> sums(roundUp(matrix.columns(), 4));
  std::vector<float> squares(sums.size());
  for (size_t r = 0; r < rows.size(); ++r) {
    const Vec limit = wasm_f32x4_splat(rows[r].limit);
    const Vec scale =
        wasm_f32x4_splat(static_cast<float>(std::min(0x1p120, 1 / (unit * factorOf(factors[r])))));
    forEachFour(matrix.row(r), [&](Vec values, size_t c) {
      const Vec scaled = wasm_f32x4_mul(
          wasm_f32x4_pmax(wasm_f32x4_neg(limit), wasm_f32x4_pmin(limit, values)), scale);
      storeVec(&sums[c], wasm_f32x4_add(loadVec(&sums[c]), scaled));
      storeVec(&squares[c], wasm_f32x4_add(loadVec(&squares[c]), wasm_f32x4_mul(scaled, scaled)));
    });
  }
  ColumnSizes sizes;
  for (size_t c = 0; c < matrix.columns(); ++c) {
    const double ofMean = double{sums[c]} * sums[c] / static_cast<double>(rows.size());
    sizes.energies.push_back(squares[c] * unit * unit);
    sizes.variances.push_back(std::max(0.0, squares[c] - ofMean) * unit * unit);
  }
  return sizes;
}

void shift(std::vector<uint8_t>& codes, std::span<const int8_t> shifts) {
  for (size_t i = 0; shifts.size() == codes.size() && i < codes.size(); ++i)
    codes[i] = std::clamp(codes[i] + shifts[i], 0, 255);
}

// Coarsens the rows whose outliers would otherwise have no code.
void makeRoomForOutliers(const Matrix& matrix, std::span<const RowSize> rows, Fit& fit) {
  const float smallestFactor = factorOf(std::ranges::min(fit.columns));
  for (size_t r = 0; r < rows.size(); ++r) {
    const auto room = [&] { return kLargestRatio * fit.spread * factorOf(fit.rows[r]); };
    if (rows[r].largest <= room() * smallestFactor) continue;
    for (size_t c = 0; c < matrix.columns(); ++c) {
      while (std::abs(matrix.row(r)[c]) > room() * factorOf(fit.columns[c]) && fit.rows[r] < 255)
        ++fit.rows[r];
    }
  }
}

void fitToValues(const Matrix& matrix, std::span<const RowSize> rows, const Usage& usage,
                 Fit& fit) {
  fit.rowsFollowEachOther = rowsFollowEachOther(matrix);
  std::vector<double> rowEnergies(rows.size());
  std::ranges::transform(rows, rowEnergies.begin(), &RowSize::energy);
  if (!fit.rowsFollowEachOther) fit.rows = fitFactors(rowEnergies, matrix.columns(), true);

  const ColumnSizes columns = measureColumns(matrix, rows, fit.rows);
  if (matrix.rows() < kRowsForVariance) {
    // A depthwise kernel may have a column for each channel.
    if (matrix.rows() > 2) fit.columns = fitFactors(columns.energies, matrix.rows(), true);
  } else if (!fit.rowsFollowEachOther) {
    // About each column's mean. A column that hardly varies is often one that meets huge inputs.
    fit.columns = fitFactors(columns.variances, matrix.rows(), usage.outputsAreColumns);
  }
  // A column's mean counts only up to twice the usual size, or a constant column would set the
  // step.
  std::vector<double> sorted = columns.energies;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() / 2] > 0 ? sorted[sorted.size() / 2] : sorted.back();
  double energy = 0;
  for (size_t c = 0; c < matrix.columns(); ++c) {
    const double factor = factorOf(fit.columns[c]);
    const double varying =
        matrix.rows() < kRowsForVariance ? columns.energies[c] : columns.variances[c];
    energy += varying / (factor * factor) +
              std::min(columns.energies[c] - varying, 4 * usual) / std::max(1.0, factor * factor);
  }
  fit.spread = std::sqrt(energy / static_cast<double>(matrix.size()));
}

}  // namespace

// Near the typical line, a step follows the square root of the spread: a small line matters less
// than a large one, though not in proportion. Further out it follows the spread itself, so that no
// line is more than a bit better or worse off than the others.
std::vector<uint8_t> fitFactors(std::span<const double> energies, size_t length, bool areOutputs) {
  const double floor = areOutputs ? kOutputFloor : kInputFloor;
  constexpr double kBitsPerFactor = 3;
  const auto lines = static_cast<double>(energies.size());
  double mean = 0;
  for (const double energy : energies) mean += energy / lines;
  std::vector<uint8_t> codes(energies.size(), kUnitFactor);
  if (mean == 0) return codes;
  const auto octaves = [&](size_t i) {
    return energies[i] == 0 ? 0 : portableLog2(std::max(energies[i] / mean, floor)) / 2;
  };
  double typical = 0;
  double variance = 0;
  for (size_t i = 0; i < codes.size(); ++i) {
    typical += octaves(i) / lines;
    variance += octaves(i) * octaves(i) / lines;
  }
  // Chance alone gives a variance near 1 / length, and each unit of the rest costs 0.7 bit a
  // weight.
  if (0.7 * (variance * static_cast<double>(length) - 1.5) < kBitsPerFactor) return codes;
  for (size_t i = 0; i < codes.size(); ++i) {
    const double followed = octaves(i) - std::clamp((octaves(i) - typical) / 2, -1.0, 1.0);
    codes[i] = static_cast<int>(std::floor(4 * followed + kUnitFactor + 0.5));
  }
  return codes;
}

Fit fitMatrix(const Matrix& matrix, const Usage& usage) {
  Fit fit{std::vector(matrix.rows(), kUnitFactor), std::vector(matrix.columns(), kUnitFactor),
          usage.spread};
  std::vector<RowSize> rows;
  for (size_t r = 0; r < matrix.rows(); ++r)
    fit.zeros += rows.emplace_back(measureRow(matrix.row(r))).zeros;
  if (usage.spread == 0) fitToValues(matrix, rows, usage, fit);
  shift(fit.rows, usage.rowShifts);
  shift(fit.columns, usage.columnShifts);
  makeRoomForOutliers(matrix, rows, fit);
  return fit;
}

}  // namespace tensorpress
