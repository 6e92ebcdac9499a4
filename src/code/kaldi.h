// Kaldi's compressed matrices, bit for bit. Kaldi mixes float and double arithmetic, and where it
// rounds is part of the format.
#pragma once

#include <array>
#include <limits>

#include "base/memory.h"
#include "base/status.h"

namespace tensorpress::kaldi {

struct Range {
  float min;
  float range;
};

struct Bounds {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();
};

// The codes of a column's quantiles: 0, 25, 75 and 100%.
using ColumnHeader = std::array<uint16_t, 4>;

Status widenBounds(std::span<const float> values, Bounds& bounds);
Status rangeOf(Bounds bounds, Range& range);

// CM2 and CM3: codes of `width` bytes, 2 or 1, in the order of the values.
void encodeUniform(Range range, std::span<const float> values, size_t width, uint8_t* codes);
void decodeUniform(Range range, Bytes codes, size_t width, float* values);

// CM: values are row-major, and codes column-major.
void encodeColumns(Range range, const float* values, size_t rows, std::span<ColumnHeader> headers,
                   uint8_t* codes);
void decodeColumns(Range range, std::span<const ColumnHeader> headers, const uint8_t* codes,
                   size_t rows, float* values);

// The four quantiles as values.
inline std::array<float, 4> knotsOf(Range range, const ColumnHeader& header) {
  std::array<float, 4> knots{};
  for (size_t i = 0; i < knots.size(); ++i) {
    knots[i] = range.min + range.range * 1.52590218966964e-05F * static_cast<float>(header[i]);
  }
  return knots;
}

// The byte codes at the four quantiles.
constexpr std::array<int, 4> kKnotCodes{0, 64, 192, 255};

}  // namespace tensorpress::kaldi
