// One look at a piece of a tensor: whether it may be quantized, and what that would cost.
#pragma once

#include "quantize/quantize.h"

namespace tensorpress {

// In the order of FINDINGS in js/engine/encoder.ts.
enum class Finding : uint8_t { Ordinary, NotFinite, OutOfRange, Sentinels, Mask, Computed, Zeros };

// What the values show that speaks against a grid.
Finding examine(const Matrix& matrix, Element type);

// Whether the values come from a formula: sums of a few waves, or bands of a filter bank.
bool looksComputed(const Matrix& matrix, Element type);

// Sizes are predicted for relative steps from 4 down, two to an octave. As in
// js/engine/encoder.ts.
constexpr size_t kRungs = 14;
constexpr float stepOfRung(size_t rung) { return factorOf(kUnitFactor + 8 - 2 * rung); }

struct Survey {
  Finding finding = Finding::Ordinary;
  double exactBytes = 0;               // 0 where it was not measured
  std::array<double, kRungs> bytes{};  // at each rung
  bool suitsTrellis = false;
  // Each output's largest value, over its factors and the spread. Only where the spread is given.
  std::vector<float> peaks;
};

// Exact coding is tried if asked for, and where values repeat so that it may beat a grid.
Survey surveyPiece(Bytes data, Elements elements, const Usage& usage, bool measuresExact);

// Sums over the elements that depend on each one's place in a matrix, and in its transpose.
struct Fingerprints {
  uint64_t plain = 0;
  uint64_t transposed = 0;
};

// `data` holds the elements from number `first` on. The sums of a matrix's stretches add up.
Fingerprints fingerprint(Bytes data, size_t width, uint64_t rows, uint64_t columns, uint64_t first);

}  // namespace tensorpress
