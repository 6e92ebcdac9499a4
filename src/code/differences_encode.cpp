#include <cmath>

#include "base/logarithm.h"
#include "code/differences.h"
#include "code/grid.h"

namespace tensorpress {
namespace {

constexpr size_t kShortestRow = 64;
constexpr size_t kUsualRow = 1024;
// A cell is about a quarter of a typical move: narrower ones would only make the tables larger.
constexpr double kOctavesBelowMove = 1.5;
// With no more plain bits than these, a value is the same as before by chance.
constexpr int32_t kBitsOfChance = 3;

class BitWriter {
 public:
  void put(uint32_t value, uint32_t count) {
    pending_ |= (value & ((uint64_t{1} << count) - 1)) << held_;
    held_ += count;
    if (held_ < 32) return;
    bytes_.write(static_cast<uint32_t>(pending_));
    pending_ >>= 32;
    held_ -= 32;
  }

  Bytes finish() {
    for (uint32_t bit = 0; bit < held_; bit += 8) bytes_.byte(pending_ >> bit);
    return bytes_.bytes();
  }

 private:
  Writer bytes_;
  uint64_t pending_ = 0;
  uint32_t held_ = 0;
};

// Twice the exponent of each row's cells, or 0 where nothing has moved.
std::vector<int> scalesOfRows(Bytes data, Bytes base, Element type, size_t columns) {
  const size_t count = data.size() / widthOfWeight(type);
  const Buffer<> now(4 * count);
  const Buffer<> before(4 * count);
  widenWeights(type, data, now);
  widenWeights(type, base, before);
  const double exponentOfOne =
      (type == Element::Float16 ? 15 : 127) + FloatLayout(type).mantissaBits;
  std::vector<int> scales;
  for (size_t start = 0; start < count; start += columns) {
    double total = 0;
    size_t moved = 0;
    for (size_t i = start; i < std::min(count, start + columns); ++i) {
      const float move = std::abs(load<float>(&now[4 * i]) - load<float>(&before[4 * i]));
      const bool isUsual = move > 0 && move < 0x1p100F;
      if (!isUsual) continue;
      total += move;
      ++moved;
    }
    const double exponent = moved == 0 ? 0
                                       : portableLog2(total / static_cast<double>(moved)) +
                                             exponentOfOne - kOctavesBelowMove;
    scales.push_back(std::max(0, static_cast<int>(2 * exponent)));
  }
  return scales;
}

uint8_t symbolFor(FloatLayout layout, uint32_t word, uint32_t base, uint32_t scale,
                  BitWriter& bits) {
  const auto width = static_cast<int32_t>(std::max(scale / 2, layout.exponentOf(base)));
  const auto distanceOf = [&](uint32_t of) {
    const int32_t shift = std::clamp(width - static_cast<int32_t>(layout.exponentOf(of)), -31, 31);
    return shift < 0 ? int64_t{layout.mantissaOf(of)} << -shift
                     : int64_t{layout.mantissaOf(of) >> shift};
  };
  const int64_t distance = distanceOf(word);
  const int32_t plainBits =
      distance == 0 ? layout.signShift
                    : std::max(0, width - static_cast<int32_t>(layout.exponentOf(word)));
  if (word == base && plainBits > kBitsOfChance) return kSameWord;
  const bool isAcrossZero = (word ^ base) >> layout.signShift != 0;
  const int64_t symbol = 128 + (isAcrossZero ? ~distance : distance) - distanceOf(base);
  if (symbol <= kSameWord || symbol > 255) {
    bits.put(word, layout.signShift + 1);
    return kWholeWord;
  }
  bits.put(word, plainBits);
  return symbol;
}

Buffer<uint32_t> wordsOf(Bytes floats, FloatLayout layout) {
  Buffer<uint32_t> words(8 * floats.size() / (layout.signShift + 1));
  widenWords(floats, layout, words.data());
  return words;
}

}  // namespace

bool encodeDifferences(Bytes data, Bytes base, Elements elements, Writer& out) {
  const FloatLayout layout(elements.type);
  const Buffer<uint32_t> words = wordsOf(data, layout);
  if (words.size() < kFewestPerTable) return false;
  const Buffer<uint32_t> baseWords = wordsOf(base, layout);
  const size_t columns = elements.columns >= kShortestRow ? elements.columns : kUsualRow;
  const std::vector<int> wanted = scalesOfRows(data, base, elements.type, columns);
  const int least = std::max(0, std::ranges::max(wanted) - 255);
  std::vector<uint8_t> rows(wanted.size());
  std::ranges::transform(wanted, rows.begin(),
                         [&](int scale) { return std::max(0, scale - least); });
  const DifferenceScales scales{layout, columns,
                                std::clamp<size_t>(words.size() / kValuesPerTable, 1, kMostClasses),
                                static_cast<uint32_t>(least), rows};

  const Buffer<> symbols(words.size());
  BitWriter bits;
  for (size_t i = 0; i < words.size(); ++i)
    symbols[i] = symbolFor(layout, words[i], baseWords[i], scales.scaleOf(i / columns), bits);
  out.write(Codec::Differences);
  out.write(elements.type);
  out.varint(columns);
  out.byte(scales.classes);
  out.write(static_cast<uint16_t>(least));
  encodeBytes(rows, out);
  const Buffer<> classes = classesOfDifferences(baseWords, scales);
  TableCoder(symbols, {classes, scales.classes}).write(out);
  const Bytes plain = bits.finish();
  out.varint(plain.size());
  out.append(plain);
  return true;
}

}  // namespace tensorpress
