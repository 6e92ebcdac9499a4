// The lossy codec. A weight is an integer code times a step, and the step is one number times a
// factor for its row and a factor for its column. The grid has no ends, so nothing is clipped.
#pragma once

#include <optional>

#include "codec/encoders.h"

namespace tensorpress {

struct Grid {
  Element element;
  float step;
  Bytes rows;  // the factors' codes
  Bytes columns;
  bool predicted;  // what is stored of a code is its difference from the one above
};

// Four factors to an octave, and 1 for this code. They are made of bits, so they need no pow.
constexpr uint8_t kUnitFactor = 128;
constexpr float factorOf(uint8_t code) {
  return std::bit_cast<float>((code + 4U * 127 - kUnitFactor) << 21);
}

// Turns the stored int32 codes into the weights, using `codes` up. For float32, the two may be the
// same bytes.
void restoreWeights(const Grid& grid, MutableBytes codes, MutableBytes weights);

// Appends the block for a grid and its stored codes.
void writeGrid(const Grid& grid, std::span<const int32_t> codes, Writer& out);

struct Quantization {
  float step = 0;   // relative to the weights' spread; 0 keeps them exact
  size_t taps = 0;  // of a convolution kernel, if its values lie together
};

struct Distortion {
  double signal = 0;  // sums of squares
  double noise = 0;
  double medianStep = 0;
};

// Appends a block, and writes what it restores to `restored`. Nothing for NaN or infinity.
std::optional<Distortion> encodeGrid(Bytes data, Layout layout, Quantization quantization,
                                     MutableBytes restored, Writer& out);

}  // namespace tensorpress
