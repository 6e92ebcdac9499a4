// Floats, exactly, from the base's. The line of numbers is cut into cells whose width is a power of
// two. A symbol says how many cells a value has moved, and plain bits say where in its cell it
// lies.
#pragma once

#include "code/classes.h"

namespace tensorpress {

// In place of 128 plus the number of cells.
constexpr uint8_t kWholeWord = 0;
constexpr uint8_t kSameWord = 1;

// A float type. A value is its mantissa times 2 to its exponent, in the type's own units.
struct FloatLayout {
  uint32_t mantissaBits;
  uint32_t signShift;

  explicit constexpr FloatLayout(Element type)
      : mantissaBits(type == Element::Float32 ? 23 : (type == Element::Float16 ? 10 : 7)),
        signShift(type == Element::Float32 ? 31 : 15) {}

  [[nodiscard]] uint32_t sizeOf(uint32_t word) const { return word & ((1U << signShift) - 1); }
  [[nodiscard]] uint32_t exponentOf(uint32_t word) const {
    return std::max(1U, sizeOf(word) >> mantissaBits);
  }
  // With its leading 1.
  [[nodiscard]] uint32_t mantissaOf(uint32_t word) const {
    return sizeOf(word) - ((exponentOf(word) - 1) << mantissaBits);
  }
};

struct DifferenceScales {
  FloatLayout layout;
  size_t columns;
  size_t classes;
  // A row's cells are 2 to half of this, plus its byte, wide; but none is narrower than the base's
  // precision.
  uint32_t least;
  Bytes rows;

  [[nodiscard]] uint32_t scaleOf(size_t row) const {
    return rows[row] == 0 ? 0 : least + rows[row];
  }
};

void widenWords(Bytes floats, FloatLayout layout, uint32_t* words);
// By how much wider than the row's scale each value's cells are.
Buffer<> classesOfDifferences(std::span<const uint32_t> base, const DifferenceScales& scales);

bool encodeDifferences(Bytes data, Bytes base, Elements elements, Writer& out);

}  // namespace tensorpress
