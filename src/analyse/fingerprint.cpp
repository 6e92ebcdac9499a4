#include "analyse/survey.h"

namespace tensorpress {
namespace {

// SplitMix64's finaliser.
constexpr uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

}  // namespace

Fingerprints fingerprint(Bytes data, size_t width, uint64_t rows, uint64_t columns,
                         uint64_t first) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15U;
  Fingerprints sums;
  uint64_t row = first / columns;
  uint64_t column = first % columns;
  withWord(width, [&]<class Word>(Word) {
    for (size_t at = 0; at < data.size(); at += sizeof(Word)) {
      const uint64_t value = mix(load<Word>(&data[at]));
      sums.plain += mix(value + kOdd * (row * columns + column));
      sums.transposed += mix(value + kOdd * (column * rows + row));
      if (++column < columns) continue;
      column = 0;
      ++row;
    }
  });
  return sums;
}

}  // namespace tensorpress
