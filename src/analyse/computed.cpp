// Fourier bases, rotation tables and filter banks are computed, not trained. A network has never
// learned to put up with errors in them, and their names say nothing.
#include <cmath>

#include "analyse/survey.h"

namespace tensorpress {
namespace {

constexpr size_t kSampledLines = 8;
// A wave under a raised-cosine window is three waves, and each takes two terms.
constexpr size_t kOrder = 6;
constexpr size_t kShortestLine = 24;
constexpr size_t kLongestStretch = 96;

using Line = std::vector<double>;

double dot(const Line& a, const Line& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

// The share of a line's energy that the best linear recurrence leaves unexplained.
double unexplainedShare(const Line& line) {
  std::array<Line, kOrder + 1> lagged;
  for (size_t lag = 0; lag <= kOrder; ++lag)
    lagged[lag].assign(line.begin() + lag, line.end() - (kOrder - lag));
  const double energy = dot(lagged[kOrder], lagged[kOrder]);
  for (size_t lag = 0; lag < kOrder; ++lag) {  // Gram-Schmidt
    const double norm = dot(lagged[lag], lagged[lag]);
    if (norm <= 1e-20 * energy) continue;
    for (size_t later = lag + 1; later <= kOrder; ++later) {
      const double share = dot(lagged[lag], lagged[later]) / norm;
      for (size_t i = 0; i < lagged[later].size(); ++i) lagged[later][i] -= share * lagged[lag][i];
    }
  }
  return energy == 0 ? 1 : dot(lagged[kOrder], lagged[kOrder]) / energy;
}

bool isWave(const Line& line, Element type) {
  // A little over what rounding to the type leaves.
  const double rounding = type == Element::Float32 ? 1e-8 : type == Element::Float16 ? 1e-6 : 4e-5;
  const size_t length = std::min(line.size(), kLongestStretch);
  const auto start = line.begin() + (line.size() - length) / 2;
  const Line stretch(start, start + length);
  // Weights on a large offset are as predictable as that offset, and no wave.
  const auto [least, most] = std::ranges::minmax(stretch);
  const double swing = (most - least) / std::max({-least, most, 1e-300});
  return swing > 0.01 && unexplainedShare(stretch) < rounding * std::min(1.0, 25 * swing * swing);
}

// One short run of positive values among zeros.
bool isBand(const Line& line) {
  const auto isZero = [](double value) { return value == 0; };
  const auto start = std::ranges::find_if_not(line, isZero);
  const auto end = std::find_if_not(start, line.end(), [](double value) { return value > 0; });
  return end > start && 4 * static_cast<size_t>(end - start) < line.size() &&
         std::all_of(end, line.end(), isZero);
}

// Line `i` starts at `i * across`, and goes on in strides of `along`.
bool mostLinesAreComputed(const float* values, size_t lines, size_t across, size_t length,
                          size_t along, Element type) {
  if (length < kShortestLine) return false;
  const size_t sampled = std::min(lines, kSampledLines);
  size_t computed = 0;
  for (size_t i = 0; i < sampled; ++i) {
    const float* const start = values + (2 * i + 1) * lines / (2 * sampled) * across;
    Line line(length);
    for (size_t at = 0; at < length; ++at) line[at] = start[at * along];
    if (isBand(line) || isWave(line, type)) ++computed;
  }
  // The slowest waves of a table of positions are too flat to tell.
  return 8 * computed >= 3 * sampled;
}

}  // namespace

bool looksComputed(const Matrix& matrix, Element type) {
  const float* const values = matrix.values().data();
  return mostLinesAreComputed(values, matrix.rows(), matrix.columns(), matrix.columns(), 1, type) ||
         mostLinesAreComputed(values, matrix.columns(), 1, matrix.rows(), matrix.columns(), type);
}

}  // namespace tensorpress
