// Cheap looks at a sample of the data, which tell the choosers what is worth trying.
#pragma once

#include "base/memory.h"

namespace tensorpress {

// About which share of the data also stands elsewhere in it, in runs of a few hundred bytes.
double repeatedShare(Bytes data);

// The bits that are set in any of a sample of 32-bit words.
uint32_t sampleSetBits(Bytes words);

struct ValueSample {
  size_t size = 0;
  size_t distinct = 0;
  uint64_t commonest = 0;
  size_t commonestCount = 0;
};

ValueSample sampleValues(Bytes data, size_t width);

constexpr size_t hashToBits(uint64_t value, int bits) {
  return static_cast<size_t>(value * 0x9e3779b97f4a7c15U >> (64 - bits));
}

}  // namespace tensorpress
