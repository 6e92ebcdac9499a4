// Elements of few distinct values: the values once, then an index for each element.
#include <vector>

#include "code/encoders.h"
#include "code/probe.h"

namespace tensorpress {
namespace {

constexpr size_t kLargestPalette = 4096;

constexpr size_t indexWidth(size_t paletteSize) { return paletteSize <= 256 ? 1 : 2; }

// Fills `palette` in order of first use. False as soon as it passes `limit` values.
template <class Word>
bool findIndices(Bytes data, size_t limit, std::vector<uint64_t>& palette,
                 std::span<uint16_t> indices) {
  constexpr int kSlotBits = 14;
  std::vector<uint16_t> slots(size_t{1} << kSlotBits);  // an index plus one
  for (size_t i = 0; i < indices.size(); ++i) {
    const uint64_t value = load<Word>(&data[i * sizeof(Word)]);
    size_t slot = hashToBits(value, kSlotBits);
    while (slots[slot] != 0 && palette[slots[slot] - 1] != value) slot = (slot + 1) % slots.size();
    if (slots[slot] == 0) {
      if (palette.size() == limit) return false;
      palette.push_back(value);
      slots[slot] = palette.size();
    }
    indices[i] = slots[slot] - 1;
  }
  return true;
}

// In a sorted palette, close indices are about as likely, which keeps the code tables short.
void sortPalette(std::vector<uint64_t>& palette, std::span<uint16_t> indices) {
  std::vector<uint64_t> sorted = palette;
  std::ranges::make_heap(sorted);
  std::ranges::sort_heap(sorted);
  std::vector<uint16_t> rank(palette.size());
  for (size_t i = 0; i < rank.size(); ++i) {
    rank[i] = std::ranges::lower_bound(sorted, palette[i]) - sorted.begin();
  }
  for (uint16_t& index : indices) index = rank[index];
  palette = std::move(sorted);
}

}  // namespace

bool encodePalette(Bytes data, size_t width, Writer& out) {
  const size_t count = data.size() / width;
  // 16-bit values, widened or not, gain nothing from 16-bit indices.
  const bool narrow = width == 2 || (width == 4 && (sampleSetBits(data) & 0x1fff) == 0);
  const size_t limit = std::min(count / 4, narrow ? 256 : kLargestPalette);
  std::vector<uint64_t> palette;
  const Buffer<uint16_t> indices(count);
  if (!withWord(width, [&]<class Word>(Word) {
        return findIndices<Word>(data, limit, palette, indices);
      })) {
    return false;
  }
  sortPalette(palette, indices);
  out.write(Codec::Palette);
  out.byte(width);
  out.varint(palette.size());
  for (const uint64_t& value : palette) std::memcpy(out.extend(width), &value, width);
  if (indexWidth(palette.size()) == 2) {
    encodeDense(asBytes(std::span(indices.data(), count)), {Element::Int16}, out);
  } else {
    const Buffer<> symbols(count);
    std::ranges::copy(indices, symbols.data());
    encodeSymbols(symbols, out);
  }
  return true;
}

Status decodePalette(BlockReader& in, MutableBytes out) {
  size_t width = 0;
  TP_TRY(in.readWidth(out.size(), width));
  const size_t size = in.varint();
  if (size == 0 || size > kLargestPalette || indexWidth(size) > width) {
    return corrupt("a palette has an impossible size");
  }
  const Bytes palette = in.take(size * width);
  TP_TRY(in.status());
  const size_t count = out.size() / width;
  Decoded indices;
  TP_TRY(in.decode(count * indexWidth(size), indices));
  return withWord(width, [=, from = indices.bytes.data()]<class Word>(Word) {
    for (size_t i = 0; i < count; ++i) {
      const size_t index = indexWidth(size) == 1 ? from[i] : load<uint16_t>(from + 2 * i);
      if (index >= size) return corrupt("an index lies outside its palette");
      store(&out[i * sizeof(Word)], load<Word>(&palette[index * sizeof(Word)]));
    }
    return Status{};
  });
}

}  // namespace tensorpress
