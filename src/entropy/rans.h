// Asymmetric numeral systems (Duda), with sets of sixteen coders that share a stream of 16-bit
// words. Unlike Huffman codes, they spend fractions of a bit. Each symbol names its table.
#pragma once

#include <vector>

#include "base/status.h"
#include "base/writer.h"
#include "entropy/histogram.h"

namespace tensorpress {

constexpr size_t kRansLanes = 16;
// A coder waits for its own last symbol, and other sets fill that time.
constexpr size_t kMostRansSets = 4;
constexpr uint32_t kRansBits = 12;
constexpr uint32_t kRansSlots = 1 << kRansBits;
// A coder's state stays between this and 2^32.
constexpr uint32_t kRansFloor = 1 << 16;

// No coder may need the trellis's state from another's symbol of the same round.
constexpr size_t mostRansSets(size_t chains) {
  return chains == 0 ? kMostRansSets : std::min(kMostRansSets, chains / kRansLanes);
}

// A table is stored as the square roots of its weights, which makes all equally precise.
using Roots = std::array<uint8_t, 256>;
// Symbol `s` has the slots from `starts[s]` up to `starts[s + 1]`.
using SlotStarts = std::array<uint16_t, 257>;

Roots rootsFor(const Histogram& counts);
// Each symbol with a root above 0 gets a slot or more. If there is none, no symbol does.
SlotStarts slotsFor(const Roots& roots);

// `choices` holds the number of each symbol's table. There must be a multiple of kRansLanes.
void ransEncode(Bytes symbols, Bytes choices, std::span<const Roots> tables, size_t sets,
                Writer& out);

class RansDecoder {
 public:
  explicit RansDecoder(size_t tables) : slots_(tables * kRansSlots + 3) {}

  // In rising order.
  Status setTable(size_t table, const Roots& roots);

  // `classes` holds each symbol's class times 8. With `columns` of 0, a class is a table.
  // Otherwise it is two, between which the trellis chooses, and `classes` has that many bytes more.
  Status decode(Bytes stream, MutableBytes classes, size_t columns, MutableBytes symbols) const;

 private:
  // From the highest bits down: the symbol, the slot's place among the symbol's, and their number
  // less 1.
  Buffer<uint32_t> slots_;
};

}  // namespace tensorpress
