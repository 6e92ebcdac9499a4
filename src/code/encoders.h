// Each function appends one block. One that returns bool appends nothing where it does not apply.
#pragma once

#include "code/block.h"
#include "entropy/huffman.h"

namespace tensorpress {

// What the encoder is told about a run of bytes. In the order of ELEMENTS in
// js/engine/elements.ts. Blocks store the numbers of the float types, Int8 and Uint8.
enum class Element : uint8_t {
  Unknown,  // may hold floats somewhere
  Plain,    // headers, graphs, text
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Record,  // a GGUF quantized block
  Uint8,
};

struct Elements {
  Element type = Element::Plain;
  size_t columns = 0;   // elements in a row; 0 where there are no rows
  uint64_t fields = 0;  // a record's field sizes, one to a byte, the first lowest

  [[nodiscard]] size_t width() const;
  [[nodiscard]] bool isFloat() const {
    return type >= Element::Float16 && type <= Element::Float32;
  }
  [[nodiscard]] bool isByte() const { return type == Element::Int8 || type == Element::Uint8; }
};

// The choosers, from the widest choice of codecs to the narrowest. A codec hands its blocks to a
// narrower chooser than the one that picked it, which bounds the nesting.
void encodeElements(Bytes data, Elements elements, Writer& out);
void encodeDense(Bytes data, Elements elements, Writer& out);
void encodeSymbols(Bytes data, Writer& out);
void encodeBytes(Bytes data, Writer& out);
void encodeOrderZero(Bytes data, Writer& out);

// Below this entropy, encodeSymbols codes 4-bit symbols in pairs.
constexpr double kPairsPayBelowBits = 3.3;

enum class LzEffort : uint8_t { Quick, Thorough };

void encodeStored(Bytes data, Writer& out);
void encodeHuffman(Bytes data, const HuffmanTable& table, Writer& out);
// `table` codes the bytes without their low bits.
void encodeLowBits(Bytes data, size_t bits, const HuffmanTable& table, Writer& out);
void encodeLz(Bytes data, LzEffort effort, Writer& out);
void encodePacked(Bytes data, size_t bits, Writer& out);
void encodeHalves(Bytes data, Elements elements, Writer& out);
void encodeFloats(Bytes data, size_t columns, Writer& out);
// `magnitudeMask` selects the bits of a symbol that grow with a weight's magnitude.
void encodeOffsets(MutableBytes symbols, size_t columns, uint8_t magnitudeMask, Writer& out);
bool encodeWidened(Bytes data, size_t columns, Writer& out);
bool encodePalette(Bytes data, size_t width, Writer& out);
void encodeSparse(Bytes data, Elements elements, uint64_t common, Writer& out);
void encodeRecords(Bytes data, Elements elements, Writer& out);

}  // namespace tensorpress
