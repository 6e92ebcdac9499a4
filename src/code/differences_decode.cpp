#include "code/differences.h"
#include "code/grid.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

class BitReader {
 public:
  explicit BitReader(Bytes bytes) : padded_(bytes.size() + 8), end_(8 * bytes.size()) {
    copyBytes(bytes, padded_.data());
    store<uint64_t>(&padded_[bytes.size()], 0);
  }

  // Up to 32.
  TP_INLINE uint32_t take(uint32_t count) {
    const uint64_t bits = load<uint64_t>(&padded_[std::min(at_, end_) / 8]) >> at_ % 8;
    at_ += count;
    return bits & ((uint64_t{1} << count) - 1);
  }

  [[nodiscard]] bool isUsedUp() const { return roundUp(at_, 8) == end_; }

 private:
  Buffer<> padded_;
  size_t end_;
  size_t at_ = 0;
};

TP_INLINE inline uint32_t movedWord(FloatLayout layout, uint32_t word, uint32_t scale,
                                    uint8_t symbol, BitReader& bits) {
  if (symbol <= kSameWord) [[unlikely]]
    return symbol == kSameWord ? word : bits.take(layout.signShift + 1);
  const uint32_t width = std::max(scale / 2, layout.exponentOf(word));
  const int32_t cell = static_cast<int32_t>(layout.mantissaOf(word) >>
                                            std::min(31U, width - layout.exponentOf(word))) +
                       symbol - 128;
  const uint32_t sign = (word >> layout.signShift ^ (cell < 0 ? 1 : 0)) << layout.signShift;
  const uint32_t distance = cell ^ cell >> 31;
  // The cells next to 0 span many exponents.
  if (distance == 0) [[unlikely]]
    return sign | bits.take(layout.signShift);
  const int32_t exponent =
      std::max<int32_t>(1, width + std::bit_width(distance) - 1 - layout.mantissaBits);
  const int32_t plainBits = static_cast<int32_t>(width) - exponent;
  const uint32_t mantissa =
      plainBits < 0 ? distance >> -plainBits : distance << plainBits | bits.take(plainBits);
  return sign | (((exponent - 1U) << layout.mantissaBits) + mantissa);
}

}  // namespace

Buffer<uint32_t> wordsOf(Bytes floats, FloatLayout layout) {
  const bool isWide = layout.signShift == 31;
  Buffer<uint32_t> words(floats.size() / (isWide ? 4 : 2));
  if (isWide) std::memcpy(words.data(), floats.data(), floats.size());
  for (size_t i = 0; !isWide && i < words.size(); ++i) words[i] = load<uint16_t>(&floats[2 * i]);
  return words;
}

Buffer<> classesOfDifferences(std::span<const uint32_t> base, const DifferenceScales& scales) {
  Buffer<> classes(base.size() + kVecBytes);
  uint8_t* __restrict const to = classes.data();
  const FloatLayout layout = scales.layout;
  const auto last = static_cast<uint32_t>(scales.classes - 1);
  for (size_t row = 0, at = 0; at < base.size(); ++row) {
    const uint32_t scale = scales.scaleOf(row);
#pragma clang loop vectorize(enable)
    for (const size_t end = std::min(base.size(), at + scales.columns); at < end; ++at) {
      to[at] = std::min(last, 2 * std::max(scale / 2, layout.exponentOf(base[at])) + 1 - scale)
               << kStateBits;
    }
  }
  return classes;
}

Status decodeDifferences(BlockReader& in, MutableBytes out) {
  const auto type = in.read<Element>();
  const size_t width = widthOfWeight(type);
  DifferenceScales scales{FloatLayout(type), in.varint(), in.read(), in.read<uint16_t>()};
  if (width < 2 || out.size() % width != 0 || scales.columns == 0)
    return corrupt("a block has an impossible header");
  const Buffer<uint32_t> words = wordsOf(out, scales.layout);
  Decoded rows;
  TP_TRY(in.decode(divideUp(words.size(), scales.columns), rows));
  scales.rows = rows.bytes;
  const Buffer<> symbols(words.size());
  const Buffer<> classes = classesOfDifferences(words, scales);
  TP_TRY(decodeClassified(in, {classes, scales.classes}, symbols));

  BitReader bits(in.take(in.varint()));
  const FloatLayout layout = scales.layout;
  const uint32_t* const before = words.data();
  const uint8_t* const moves = symbols.data();
  for (size_t row = 0, at = 0; at < words.size(); ++row) {
    const uint32_t scale = scales.scaleOf(row);
    for (const size_t end = std::min(words.size(), at + scales.columns); at < end; ++at) {
      const uint32_t word = movedWord(layout, before[at], scale, moves[at], bits);
      if (width == 4) {
        store(out.data() + 4 * at, word);
      } else {
        store<uint16_t>(out.data() + 2 * at, word);
      }
    }
  }
  return bits.isUsedUp() ? Status{} : corrupt("stray bytes follow a block");
}

}  // namespace tensorpress
