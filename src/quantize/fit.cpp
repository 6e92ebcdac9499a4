#include "quantize/fit.h"

#include <cmath>

#include "base/logarithm.h"
#include "quantize/lanes.h"
#include "tensor/vectors.h"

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
  // About each column's mean, where there are rows enough to tell it. A column that hardly varies
  // is often one that meets huge inputs.
  std::vector<double> varying;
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
    const double ofMean = rows.size() < kRowsForVariance
                              ? 0
                              : double{sums[c]} * sums[c] / static_cast<double>(rows.size());
    sizes.energies.push_back(squares[c] * unit * unit);
    sizes.varying.push_back(std::max(0.0, squares[c] - ofMean) * unit * unit);
  }
  return sizes;
}

enum class Lines : uint8_t { Inputs, Outputs, EqualOutputs };

// Near the typical line, a step follows the square root of the spread: a small line matters less
// than a large one, though not in proportion. Further out it follows the spread itself, so that no
// line is more than a bit better or worse off than the others. All factors are 1 unless they pay
// for their own bytes.
std::vector<uint8_t> fitFactors(std::span<const double> energies, size_t length, Lines kind) {
  constexpr double kBitsPerFactor = 3;
  const double floor = kind == Lines::Inputs ? kInputFloor : kOutputFloor;
  const double mostBitsOff = kind == Lines::EqualOutputs ? 0 : 1;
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
    const double followed =
        octaves(i) - std::clamp((octaves(i) - typical) / 2, -mostBitsOff, mostBitsOff);
    codes[i] = static_cast<int>(std::floor(4 * followed + kUnitFactor + 0.5));
  }
  return codes;
}

// Rows get the floor of outputs even as inputs: a faint one often meets huge values.
std::vector<uint8_t> fitRows(std::span<const double> energies, size_t columns, const Usage& usage) {
  const bool areEqual = usage.outputsAreEqual && !usage.outputsAreColumns;
  return fitFactors(energies, columns, areEqual ? Lines::EqualOutputs : Lines::Outputs);
}

std::vector<uint8_t> fitColumns(std::span<const double> energies, size_t rows, const Usage& usage) {
  if (rows <= 2) return std::vector(energies.size(), kUnitFactor);
  if (usage.outputsAreEqual && usage.outputsAreColumns)
    return fitFactors(energies, rows, Lines::EqualOutputs);
  // With few rows it may be a depthwise kernel, with a column for each channel.
  const bool areOutputs = usage.outputsAreColumns || rows < kRowsForVariance;
  return fitFactors(energies, rows, areOutputs ? Lines::Outputs : Lines::Inputs);
}

std::vector<RowSize> measureRows(const Matrix& matrix) {
  std::vector<RowSize> rows(matrix.rows());
  for (size_t r = 0; r < rows.size(); ++r) rows[r] = measureRow(matrix.row(r));
  return rows;
}

std::vector<double> energiesOf(std::span<const RowSize> rows) {
  std::vector<double> energies(rows.size());
  std::ranges::transform(rows, energies.begin(), &RowSize::energy);
  return energies;
}

void addMagnitudes(std::span<const float> row, float limit, LineSizes& sizes) {
  Vec total = wasm_f32x4_splat(0);
  forEachFour(row, [&](Vec four, size_t) {
    total = wasm_f32x4_add(total, wasm_f32x4_pmin(wasm_f32x4_splat(limit), wasm_f32x4_abs(four)));
  });
  const auto size = static_cast<float>(sumOfLanes(total) / static_cast<double>(row.size()));
  sizes.rowSizes.push_back(size);
  const float inverse = 1 / std::max(size, 0x1p-120F);
  float* __restrict const columnSizes = sizes.columnSizes.data();
  for (size_t c = 0; c < row.size(); ++c)
    columnSizes[c] += std::min(std::abs(row[c]), limit) * inverse;
  addScaled(1, row, sizes.columnSums.data());
}

// A small line counts as a usual one: what is an outlier only within it forces no coarse step.
void findPeaks(const Matrix& matrix, LineSizes& sizes) {
  const auto rows = static_cast<float>(matrix.rows());
  const auto usualRow = static_cast<float>(std::max(meanOf(sizes.rowSizes), 0x1p-120));
  std::vector<float> overColumns(matrix.columns() + 3);  // with room for the last vector
  for (size_t c = 0; c < matrix.columns(); ++c)
    overColumns[c] = rows / std::max(sizes.columnSizes[c], rows);
  sizes.columnPeaks.resize(matrix.columns());
  float* __restrict const columnPeaks = sizes.columnPeaks.data();
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const std::span<const float> row = matrix.row(r);
    Vec peak = wasm_f32x4_splat(0);
    forEachFour(row, [&](Vec four, size_t at) {
      peak = wasm_f32x4_pmax(peak, wasm_f32x4_mul(wasm_f32x4_abs(four), loadVec(&overColumns[at])));
    });
    sizes.rowPeaks.push_back(std::ranges::max(lanesOf<float>(peak)));
    const float overRow = 1 / std::max(sizes.rowSizes[r], usualRow);
    for (size_t c = 0; c < row.size(); ++c)
      columnPeaks[c] = std::max(columnPeaks[c], std::abs(row[c]) * overRow);
  }
}

std::vector<int8_t> shiftsOf(Bytes codes) {
  std::vector<int8_t> shifts;
  for (const uint8_t code : codes) shifts.push_back(static_cast<int8_t>(code - kUnitFactor));
  return shifts;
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
  if (!fit.rowsFollowEachOther) fit.rows = fitRows(energiesOf(rows), matrix.columns(), usage);
  const ColumnSizes columns = measureColumns(matrix, rows, fit.rows);
  if (!fit.rowsFollowEachOther || matrix.rows() < kRowsForVariance)
    fit.columns = fitColumns(columns.varying, matrix.rows(), usage);

  // A column's mean counts only up to twice the usual size, or a constant column would set the
  // step.
  std::vector<double> sorted = columns.energies;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() / 2] > 0 ? sorted[sorted.size() / 2] : sorted.back();
  double energy = 0;
  for (size_t c = 0; c < matrix.columns(); ++c) {
    const double factor = factorOf(fit.columns[c]);
    const double varying = columns.varying[c];
    energy += varying / (factor * factor) +
              std::min(columns.energies[c] - varying, 4 * usual) / std::max(1.0, factor * factor);
  }
  fit.spread = std::sqrt(energy / static_cast<double>(matrix.size()));
}

}  // namespace

Fit fitMatrix(const Matrix& matrix, Element type, const Usage& usage) {
  Fit fit{std::vector(matrix.rows(), kUnitFactor), std::vector(matrix.columns(), kUnitFactor),
          usage.spread};
  // A fixed grid needs nothing of the rows' sizes.
  const std::vector<RowSize> rows = usage.isFixed() ? std::vector<RowSize>() : measureRows(matrix);
  for (const RowSize& row : rows) fit.zeros += row.zeros;
  if (usage.isFixed()) fit.zeros = std::ranges::count(matrix.values(), 0.F);
  if (usage.spread == 0) fitToValues(matrix, rows, usage, fit);
  shift(fit.rows, usage.rowShifts);
  shift(fit.columns, usage.columnShifts);
  makeRoomForOutliers(matrix, rows, fit);
  if (!Elements{type}.isByte()) return fit;
  // The codec that predicts from the row above has no 8-bit types, and 8-bit weights are often 0 by
  // chance.
  fit.rowsFollowEachOther = false;
  if (fit.zeros <= matrix.size() / 8) fit.zeros = 0;
  return fit;
}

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

LineSizes measureLines(const Matrix& matrix, bool clipsOutliers) {
  LineSizes sizes{{}, std::vector<float>(matrix.columns()), std::vector<float>(matrix.columns())};
  for (size_t r = 0; r < matrix.rows(); ++r) {
    const float limit = clipsOutliers ? measureRow(matrix.row(r)).limit : 0x1p120F;
    addMagnitudes(matrix.row(r), limit, sizes);
  }
  findPeaks(matrix, sizes);
  return sizes;
}

LineShifts fitTensor(const LineSizes& sizes, size_t matrices, const Usage& usage) {
  const auto energies = [](const std::vector<float>& magnitudes) {
    std::vector<double> squares(magnitudes.begin(), magnitudes.end());
    for (double& square : squares) square *= square;
    return squares;
  };
  return {
      shiftsOf(fitRows(energies(sizes.rowSizes), sizes.columnSizes.size() / matrices, usage)),
      shiftsOf(fitColumns(energies(sizes.columnSizes), sizes.rowSizes.size() / matrices, usage))};
}

}  // namespace tensorpress
