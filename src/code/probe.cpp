#include "code/probe.h"

#include <array>

namespace tensorpress {

// Every kStride-th position goes into a hash table. Then a window of kStride positions that lies
// in a repeat must meet one of them, whatever the distance between the copies.
double repeatedShare(Bytes data) {
  constexpr size_t kMatch = 16;
  constexpr size_t kWindows = 16;
  constexpr int kSlotBits = 12;
  if (data.size() < 4 * kWindows * kMatch) return 0;
  const size_t stride = data.size() / 2048 | 7;
  const size_t positions = data.size() - kMatch;
  const auto slotAt = [&](size_t at) {
    return hashToBits(load<uint64_t>(&data[at]) ^ load<uint64_t>(&data[at + 8]) >> 1, kSlotBits);
  };
  // A tag spares most false candidates a visit to the data.
  struct Slot {
    uint32_t tag;
    uint32_t at;
  };
  std::array<Slot, size_t{1} << kSlotBits> slots{};
  for (size_t at = 0; at < positions; at += stride) {
    slots[slotAt(at)] = {load<uint32_t>(&data[at]), static_cast<uint32_t>(at)};
  }
  size_t hits = 0;
  for (size_t window = 0; window < kWindows; ++window) {
    const size_t start = (2 * window + 1) * (positions / (2 * kWindows));
    for (size_t at = start; at < start + stride; ++at) {
      const Slot slot = slots[slotAt(at)];
      if (slot.tag == load<uint32_t>(&data[at]) && slot.at != at &&
          std::memcmp(&data[at], &data[slot.at], kMatch) == 0) {
        ++hits;
        break;
      }
    }
  }
  return static_cast<double>(hits) / kWindows;
}

uint32_t sampleSetBits(Bytes words) {
  uint32_t bits = 0;
  for (size_t at = 0; at < words.size(); at += 4 * (words.size() / 256 + 1)) {
    bits |= load<uint32_t>(&words[at]);
  }
  return bits;
}

ValueSample sampleValues(Bytes data, size_t width) {
  constexpr size_t kSamples = 512;
  constexpr int kSlotBits = 10;
  std::array<uint64_t, size_t{1} << kSlotBits> values{};
  std::array<uint16_t, values.size()> counts{};
  const size_t count = data.size() / width;
  ValueSample sample{.size = std::min(count, kSamples)};
  for (size_t i = 0; i < sample.size; ++i) {
    const size_t span = count / sample.size;
    const size_t index = i * span + hashToBits(i, 24) % span;
    const uint64_t value = withWord(
        width, [&]<class Word>(Word) -> uint64_t { return load<Word>(&data[index * width]); });
    size_t slot = hashToBits(value, kSlotBits);
    while (counts[slot] > 0 && values[slot] != value) slot = (slot + 1) % values.size();
    values[slot] = value;
    if (counts[slot]++ == 0) ++sample.distinct;
    if (counts[slot] > sample.commonestCount) {
      sample.commonest = value;
      sample.commonestCount = counts[slot];
    }
  }
  return sample;
}

}  // namespace tensorpress
