// A block is a codec's number and what that codec needs to restore a known number of bytes. Most
// codecs only rearrange bytes and hand the results to further blocks. docs/format.md specifies
// each.
#pragma once

#include "base/reader.h"
#include "base/writer.h"

namespace tensorpress {

enum class Codec : uint8_t {
  Stored = 0,
  Fill = 1,
  Huffman = 2,
  Lz = 3,
  Packed = 4,
  Halves = 5,
  Floats = 6,
  Offsets = 7,
  Widened = 8,
  Palette = 9,
  Sparse = 10,
  Records = 11,
  Grid = 12,
  LowBits = 13,
  // From format version 2 on.
  Classes = 14,
  Trellis = 15,
  // Only in an update. They turn the base's bytes, which lie where their own go, into their own.
  Unchanged = 16,
  Differences = 17,
  TrellisFromBase = 18,
  // From format version 3 on.
  Nibbles = 19,
};

// The bytes of a nested block. Stored ones stay where they are, in the frame.
struct Decoded {
  Bytes bytes;
  Buffer<> storage;
};

class BlockReader : public Reader {
 public:
  // For a frame that restores `size` bytes.
  BlockReader(Bytes frame, size_t size);

  Status decode(MutableBytes out, bool holdsBase = false);
  Status decode(size_t size, Decoded& out);

  // An element's size in bytes: 1, 2, 4 or 8, and a divisor of `total`.
  Status readWidth(size_t total, size_t& width);

  [[nodiscard]] bool isOutermost() const { return depth_ == 1; }

 private:
  Status dispatch(MutableBytes out, bool holdsBase);

  int depth_ = 0;
  size_t allowance_;
};

Status decodeLz(BlockReader& in, MutableBytes out);
Status decodePacked(BlockReader& in, MutableBytes out);
Status decodeHalves(BlockReader& in, MutableBytes out);
Status decodeFloats(BlockReader& in, MutableBytes out);
Status decodeOffsets(BlockReader& in, MutableBytes out);
Status decodeWidened(BlockReader& in, MutableBytes out);
Status decodePalette(BlockReader& in, MutableBytes out);
Status decodeSparse(BlockReader& in, MutableBytes out);
Status decodeRecords(BlockReader& in, MutableBytes out);
Status decodeGrid(BlockReader& in, MutableBytes out);
Status decodeLowBits(BlockReader& in, MutableBytes out);
Status decodeClasses(BlockReader& in, MutableBytes out);
Status decodeTrellis(BlockReader& in, MutableBytes out, bool isFromBase);
Status decodeDifferences(BlockReader& in, MutableBytes out);

}  // namespace tensorpress
