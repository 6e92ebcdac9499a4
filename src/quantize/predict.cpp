#include "quantize/predict.h"

#include <cmath>

#include "base/logarithm.h"
#include "code/probe.h"
#include "quantize/lanes.h"

namespace tensorpress {
namespace {

constexpr size_t kShortestLine = 16;
constexpr int kIterations = 2;
// Each component slows both encoder and decoder, so it must save this many bits a value.
constexpr double kLeastSaving = 0.004;

double squareOf(std::span<const float> values) { return dot(values, values.data()); }

void normalise(std::vector<float>& values) {
  const float largest = std::max(std::ranges::max(values), -std::ranges::min(values));
  for (float& value : values) value /= std::max(largest, 0x1p-100F);
  const auto length = static_cast<float>(std::sqrt(squareOf(values)));
  for (float& value : values) value /= std::max(length, 1.F);
}

// One step of the power method, towards the direction in which the rows vary most.
std::vector<float> improved(const Matrix& rest, std::span<const float> direction, double& energy) {
  std::vector<float> next(rest.columns());
  energy = 0;
  for (size_t r = 0; r < rest.rows(); ++r) {
    const float amount = dot(rest.row(r), direction.data());
    addScaled(amount, rest.row(r), next.data());
    energy += double{amount} * amount;
  }
  normalise(next);
  return next;
}

// Rounds to signed bytes, in steps of `step` or as much more as the largest needs. Returns that
// step.
float roundToBytes(std::vector<float>& values, double step) {
  const float largest = std::max(std::ranges::max(values), -std::ranges::min(values));
  const auto used = static_cast<float>(std::max({step, largest / 127.0, 0x1p-100}));
  for (float& value : values) value = std::floor(value / used + 0.5F);
  return used;
}

std::vector<uint8_t> bytesOf(std::span<const float> whole) {
  std::vector<uint8_t> bytes;
  for (const float value : whole) bytes.push_back(static_cast<int8_t>(value));
  return bytes;
}

// With half a bit for sharing a Huffman table.
double bitsOf(Bytes bytes) {
  return (entropyOf(countBytes(bytes)) + 0.5) * static_cast<double>(bytes.size());
}

}  // namespace

Prediction takePrediction(const Matrix& rest, double noise) {
  Prediction prediction;
  if (std::min(rest.rows(), rest.columns()) < kShortestLine) return prediction;
  const auto count = static_cast<double>(rest.size());
  double energy = noise * count;
  std::vector<float> start(rest.columns());
  for (size_t r = 0; r < rest.rows(); ++r) {
    energy += squareOf(rest.row(r));
    addScaled(1, rest.row(r), start.data());
  }
  while (prediction.units.size() < kMostComponents) {
    std::vector<float> direction = start;
    normalise(direction);
    double explained = 0;
    for (int i = 0; i < kIterations; ++i) direction = improved(rest, direction, explained);
    const bool isUsable = explained > 0 && explained < 0x1p100;
    if (!isUsable) break;

    // At these steps, rounding a factor costs as many bits as storing it finer would.
    const double step = std::sqrt(12 * std::max(energy - explained, 0x1p-20 * energy) / count);
    roundToBytes(direction, step / std::sqrt(explained));
    const double square = squareOf(direction);
    if (square == 0) break;
    std::vector<float> amounts(rest.rows());
    for (size_t r = 0; r < rest.rows(); ++r)
      amounts[r] = static_cast<float>(dot(rest.row(r), direction.data()) / square);
    const std::vector<float> exact = amounts;
    const float unit = roundToBytes(amounts, step / std::sqrt(square));
    const double taken =
        unit * square * (2 * dot(exact, amounts.data()) - unit * squareOf(amounts));
    const double left = std::max(energy - taken, 0x1p-20 * energy);
    const std::vector<uint8_t> rows = bytesOf(amounts);
    const std::vector<uint8_t> columns = bytesOf(direction);
    if (count * (portableLog2(energy / left) / 2 - kLeastSaving) <
        bitsOf(rows) + bitsOf(columns) + 64)
      break;

    energy = left;
    prediction.units.push_back(unit);
    prediction.rows.insert(prediction.rows.end(), rows.begin(), rows.end());
    prediction.columns.insert(prediction.columns.end(), columns.begin(), columns.end());
    std::ranges::fill(start, 0.F);
    for (size_t r = 0; r < rest.rows(); ++r) {
      addScaled(-unit * amounts[r], direction, rest.row(r).data());
      if (r % 4 == prediction.units.size() % 4)
        addScaled(hashToBits(r + rest.rows() * prediction.units.size(), 1) == 0 ? -1 : 1,
                  rest.row(r), start.data());
    }
  }
  return prediction;
}

}  // namespace tensorpress
