#include "tensor/compare.h"

#include "base/checksum.h"

namespace tensorpress {
namespace {

constexpr uint64_t infinityBits(DType type) {
  switch (type) {
    case DType::Float16: return 0x7c00;
    case DType::BFloat16: return 0x7f80;
    case DType::Float32: return 0x7f800000;
    default: return 0x7ff0000000000000;
  }
}

// Returns false if there is a NaN.
bool canonicalize(DType type, MutableBytes values) {
  if (type == DType::Bool) {
    for (uint8_t& value : values) value = value != 0 ? 1 : 0;
  }
  if (!isFloat(type)) return true;
  return withWord(itemSize(type), [&]<class Word>(Word) {
    Word largest = 0;
    for (size_t at = 0; at < values.size(); at += sizeof(Word)) {
      const auto bits = load<Word>(&values[at]);
      const Word magnitude = static_cast<Word>(bits << 1) >> 1;
      largest = std::max(largest, magnitude);
      store<Word>(&values[at], magnitude == 0 ? 0 : bits);
    }
    return largest <= infinityBits(type);
  });
}

}  // namespace

bool valuesEqual(DType type, MutableBytes a, MutableBytes b) {
  if (!canonicalize(type, a) || !canonicalize(type, b)) return false;
  uint8_t difference = 0;
  for (size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

uint64_t hashValues(DType type, MutableBytes values, uint64_t seed) {
  canonicalize(type, values);
  const bool zeros = std::ranges::all_of(values, [](uint8_t byte) { return byte == 0; });
  return zeros ? 0 : checksum(values, seed);
}

}  // namespace tensorpress
