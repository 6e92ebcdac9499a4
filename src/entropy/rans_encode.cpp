#include <cmath>
#include <numeric>

#include "entropy/rans.h"

namespace tensorpress {

Roots rootsFor(const Histogram& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  // No finer than chance makes the counts, nor than the slots can follow.
  const double precision = std::min(2.0, 0.7 * std::sqrt(total / kRansSlots));
  Roots roots{};
  for (size_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] == 0) continue;
    const double furtherSlots = std::max(0.0, counts[symbol] / total * kRansSlots - 1);
    roots[symbol] = static_cast<uint8_t>(std::max(1.0, precision * std::sqrt(furtherSlots) + 0.5));
  }
  return roots;
}

void ransEncode(Bytes symbols, Bytes choices, std::span<const Roots> tables, Writer& out) {
  std::vector<SlotStarts> starts;
  for (const Roots& roots : tables) starts.push_back(slotsFor(roots));
  // Decoding undoes the last step first, so all is written from the end.
  const Buffer<uint16_t> words(symbols.size() + 1);
  uint16_t* first = words.end();
  std::array<uint32_t, kRansLanes> states{};
  states.fill(kRansFloor);
  for (size_t i = symbols.size(); i-- > 0;) {
    const uint16_t* const range = &starts[choices[i]][symbols[i]];
    const uint32_t slots = range[1] - range[0];
    uint32_t state = states[i % kRansLanes];
    const uint32_t isFull = state >> (32 - kRansBits) >= slots ? 1 : 0;
    first[-1] = static_cast<uint16_t>(state);
    first -= isFull;
    state >>= 16 * isFull;
    states[i % kRansLanes] = state + state / slots * (kRansSlots - slots) + range[0];
  }
  const size_t wordBytes = 2 * (words.end() - first);
  out.varint(sizeof states + wordBytes);
  out.write(states);
  std::memcpy(out.extend(wordBytes), first, wordBytes);
}

}  // namespace tensorpress
