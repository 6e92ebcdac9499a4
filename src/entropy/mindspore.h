// MindSpore Lite's Huffman stream, KEYS#CODES#BITS. Both classes take their input in batches.
#pragma once

#include <array>
#include <vector>

#include "base/status.h"
#include "base/writer.h"

namespace tensorpress::mindspore {

// A symbol is its key plus 128: the 256 int8 values, then the end mark.
constexpr size_t kSymbols = 257;
constexpr size_t kEndMark = 256;
constexpr int kKeyBias = 128;

// Call `count` on all the data, then `writeTable`, `write` on all the data again, and `finish`.
class Encoder {
 public:
  void count(Bytes data);
  void writeTable(Writer& out);
  void write(Bytes data, Writer& out);
  void finish(Writer& out);

 private:
  std::array<uint32_t, kSymbols> counts_{};
  std::array<uint8_t, kSymbols> lengths_{};
  std::array<uint64_t, kSymbols> codes_{};
  uint64_t bits_ = 0;
  size_t held_ = 0;
};

// Call `readTable` on the stream's start, `read` on all that follows the table, then `finish`.
class Decoder {
 public:
  Status readTable(Bytes start, size_t& tableBytes);
  Status read(Bytes bits, Writer& out);
  Status finish() const;

 private:
  // In the tree, a link is a node's index, the complement of a symbol, or 0 for no code.
  using Link = int32_t;
  struct Shortcut {
    Link link;
    uint32_t bits;
  };
  static constexpr size_t kShortcutBits = 10;

  Status addCode(std::string_view code, size_t symbol);

  std::vector<std::array<Link, 2>> nodes_;
  std::vector<Shortcut> shortcuts_;
  Link at_ = 0;
  bool ended_ = false;
};

}  // namespace tensorpress::mindspore
