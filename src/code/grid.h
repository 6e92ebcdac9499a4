// The lossy codec. A weight is an integer code times a step, and the step is one number times a
// factor for its row and a factor for its column. The grid has no ends, so nothing is clipped.
#pragma once

#include <vector>

#include "code/encoders.h"

namespace tensorpress {

// A quantized piece.
struct Codes {
  Element type;  // of the weights that it restores
  float step;
  std::vector<uint8_t> rows;  // the factors' codes
  std::vector<uint8_t> columns;
  bool predicted;  // a code is best stored as its difference from the one above
  Buffer<int32_t> values;
};

struct Grid {
  Element type;
  float step;
  Bytes rows;
  Bytes columns;
};

// Four factors to an octave, and 1 for this code. They are made of bits, so they need no pow.
constexpr uint8_t kUnitFactor = 128;
constexpr float factorOf(uint8_t code) {
  return std::bit_cast<float>((code + 4U * 127 - kUnitFactor) << 21);
}

// Turns int32 codes into the weights, using `codes` up. For float32, the two may be the same bytes.
void restoreWeights(const Grid& grid, MutableBytes codes, MutableBytes weights);

// Writes the weights that `codes` stand for.
void restoreCodes(const Codes& codes, MutableBytes weights);

void encodeGrid(const Codes& codes, Writer& out);

}  // namespace tensorpress
