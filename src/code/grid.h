// The lossy codec. A weight is an integer code times a step, and the step is one number times a
// factor for its row and a factor for its column. The grid has no ends, so nothing is clipped.
#pragma once

#include <optional>
#include <vector>

#include "code/encoders.h"

namespace tensorpress {

constexpr size_t kMostComponents = 16;

// What is added to the codes before their factors: a sum of components, each of which is a unit
// times a signed byte for the row times one for the column.
struct Prediction {
  std::vector<float> units;
  std::vector<uint8_t> rows;  // one component after the other
  std::vector<uint8_t> columns;
};

// What decides how codes are best stored.
enum class Pattern : uint8_t {
  Free,
  LikeRowAbove,
  // Whether a code is even or odd follows from the codes before it: see entropy/states.h.
  TrellisDownColumns,
  TrellisAlongRows,
};

// A quantized piece.
struct Codes {
  Element type;  // of the weights that it restores
  float step;
  std::vector<uint8_t> rows;  // the factors' codes
  std::vector<uint8_t> columns;
  Pattern pattern;
  Buffer<int32_t> values;
  Prediction prediction;
  // For integer weights in blocks, row by row. The model applies them, and no block stores them.
  std::vector<float> blockFactors;
};

struct Grid {
  Element type;
  float step;
  Bytes rows;
  Bytes columns;
  std::span<const float> units;  // of the prediction
  Bytes predictionRows;
  Bytes predictionColumns;
};

Grid gridOf(const Codes& codes);

// The size of a weight of this type, or 0 if no lossy block can have it.
constexpr size_t widthOfWeight(Element type) {
  if (type == Element::Int8 || type == Element::Uint8) return 1;
  if (type == Element::Float16 || type == Element::BFloat16) return 2;
  return type == Element::Float32 ? 4 : 0;
}

// Writes weights as float32. A Uint8 counts from 128.
void widenWeights(Element type, Bytes weights, MutableBytes floats);

// An update guesses each code from the base's weight times `gain`. The lowest bits of a guess are a
// class, and the others count codes: 4 at a time on the trellis, as that leaves its path alone.
Buffer<int32_t> guessCodes(const Grid& grid, Pattern pattern, float gain, Bytes base);
constexpr int32_t offsetOfGuess(int32_t guess, Pattern pattern) {
  return (guess >> 3) * (pattern == Pattern::Free ? 1 : 4);
}
// Each guess's class, as decodeClassified takes them.
Buffer<> classesOfGuesses(std::span<const int32_t> guesses, size_t columns);

// Four factors to an octave, and 1 for this code. They are made of bits, so they need no pow.
constexpr uint8_t kUnitFactor = 128;
constexpr float factorOf(uint8_t code) {
  return std::bit_cast<float>((code + 4U * 127 - kUnitFactor) << 21);
}

// Turns int32 codes into the weights. For float32, the two may be the same bytes.
void restoreWeights(const Grid& grid, Bytes codes, MutableBytes weights);

// Some rows and columns of a grid.
struct Section {
  size_t top;
  size_t rows;
  size_t left;
  size_t columns;
};

// The same for a section's codes. `weights` are those of the whole grid.
void restoreSection(const Grid& grid, Section section, const uint8_t* codes, MutableBytes weights);

// Writes the weights that `codes` stand for.
void restoreCodes(const Codes& codes, MutableBytes weights);

// A smaller piece can't pay for the tables of the trellis codec.
constexpr size_t kFewestForTrellis = 8192;

// A symbol of the trellis codec is a code's upper bits plus this, or one of the three below.
constexpr int kCentreSymbol = 128;
constexpr uint8_t kEvenEscape = 0;
constexpr uint8_t kOddEscape = 1;
constexpr uint8_t kZeroSymbol = 2;

// Picks one of the two below.
void encodeCodes(const Codes& codes, Writer& out);
void encodeGrid(const Codes& grid, Writer& out);
void encodeTrellis(const Codes& codes, Writer& out);
// `restored` is what the codes stand for.
bool encodeTrellisFromBase(const Codes& codes, Bytes restored, Bytes base, Writer& out);

// 8-bit weights as their own codes, and the same if they follow the trellis.
Codes codesOfBytes(Bytes data, Elements elements);
std::optional<Codes> codesOnTrellis(Bytes data, Elements elements);

constexpr uint32_t fold(int32_t code) {
  return static_cast<uint32_t>(code) << 1 ^ static_cast<uint32_t>(code >> 31);
}

// How many low bits of these codes are noise, once `dropped` of them are gone.
uint32_t chooseShift(std::span<const int32_t> codes, uint32_t dropped);

}  // namespace tensorpress
