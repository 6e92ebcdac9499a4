#include "analyse/inputs.h"

#include <cmath>
#include <vector>

#include "quantize/lanes.h"
#include "tensor/compare.h"
#include "tensor/products.h"
#include "tensor/transpose.h"

namespace tensorpress {

void addCovariance(std::span<const float> rows, size_t inputs, std::span<float> sums) {
  constexpr size_t kBand = 96;
  const size_t count = rows.size() / inputs;
  const Buffer<float> byInput(rows.size());
  transposeWords(rows.data(), count, inputs, byInput.data());
  for (size_t start = 0; start < inputs; start += kBand) {
    const size_t end = std::min(inputs, start + kBand);
    addProducts({&byInput[start * count], count}, {rows.data(), inputs},
                {&sums[start * inputs], inputs}, {end - start, count, end});
  }
}

std::vector<float> finiteRows(const std::vector<float>& rows, size_t inputs) {
  std::vector<float> kept;
  kept.reserve(rows.size());
  for (size_t at = 0; at < rows.size(); at += inputs) {
    const auto row = std::span(rows).subspan(at, inputs);
    if (std::ranges::all_of(row, [](float value) { return std::isfinite(value); }))
      kept.insert(kept.end(), row.begin(), row.end());
  }
  return kept;
}

std::vector<float> lowerHalfOf(const std::vector<float>& matrix, size_t inputs, float scale) {
  std::vector<float> half;
  half.reserve(inputs * (inputs + 1) / 2);
  for (size_t i = 0; i < inputs; ++i) {
    for (size_t k = 0; k <= i; ++k) half.push_back(matrix[i * inputs + k] * scale);
  }
  return half;
}

std::vector<float> fromLowerHalf(const std::vector<float>& half, size_t inputs) {
  std::vector<float> matrix(inputs * inputs);
  for (size_t i = 0, at = 0; i < inputs; ++i) {
    for (size_t k = 0; k <= i; ++k) matrix[k * inputs + i] = matrix[i * inputs + k] = half[at++];
  }
  return matrix;
}

void gatherPatches(std::span<const float> images, size_t channels, std::array<Window, 2> windows,
                   uint32_t seed, std::span<float> rows) {
  // Steps of the golden ratio spread any number of places evenly.
  constexpr uint32_t kGoldenStep = 0x9e3779b9;
  const auto& [down, across] = windows;
  const size_t plane = down.size * across.size;
  const size_t placesInImage = down.places() * across.places();
  const size_t places = images.size() / (channels * plane) * placesInImage;
  const size_t count = rows.size() / (channels * down.taps * across.taps);
  float* to = rows.data();
  for (uint32_t row = 0; row < count; ++row) {
    const size_t place =
        count == places ? row : uint64_t{(seed + row) * kGoldenStep} * places >> 32;
    const float* from = &images[place / placesInImage * channels * plane];
    const size_t top = place % placesInImage / across.places() * down.stride - down.padBefore;
    const size_t left = place % across.places() * across.stride - across.padBefore;
    for (size_t channel = 0; channel < channels; ++channel, from += plane) {
      for (size_t tap = 0; tap < down.taps * across.taps; ++tap) {
        const size_t y = top + tap / across.taps * down.dilation;
        const size_t x = left + tap % across.taps * across.dilation;
        *to++ = y < down.size && x < across.size ? from[y * across.size + x] : 0;
      }
    }
  }
}

double energyOfOutputs(std::span<const float> rows, const Matrix& weights, bool outputsAreColumns) {
  const size_t inputs = outputsAreColumns ? weights.rows() : weights.columns();
  const size_t outputs = weights.size() / inputs;
  const Buffer<float> transposed(outputsAreColumns ? 0 : weights.size());
  if (!outputsAreColumns)
    transposeWords(weights.values().data(), outputs, inputs, transposed.data());
  std::vector<float> results(rows.size() / inputs * outputs);
  addProducts({rows.data(), inputs},
              {outputsAreColumns ? weights.values().data() : transposed.data(), outputs},
              {results.data(), outputs}, {rows.size() / inputs, inputs, outputs});
  return sumOfSquares(results);
}

double errorInBytes(std::span<const float> rows, std::span<const float> factors,
                    std::span<const float> sizes) {
  const size_t inputs = factors.size();
  double codeEnergy = 0;
  for (size_t i = 0; i < inputs; ++i)
    codeEnergy += double{sizes[i] / factors[i]} * (sizes[i] / factors[i]);
  double total = 0;
  for (size_t at = 0; at < rows.size(); at += inputs) {
    double largest = 0;
    double signal = 0x1p-200;
    for (size_t i = 0; i < inputs; ++i) {
      largest = std::max<double>(largest, std::abs(rows[at + i] * factors[i]));
      signal += double{rows[at + i] * sizes[i]} * (rows[at + i] * sizes[i]);
    }
    total += largest * largest / (127 * 127 * 12) * codeEnergy / signal;
  }
  return total * static_cast<double>(inputs) / static_cast<double>(rows.size());
}

}  // namespace tensorpress
