#include "base/simd.h"
#include "entropy/huffman.h"

namespace tensorpress {
namespace {

constexpr size_t kEntries = size_t{1} << kHuffmanBits;
constexpr size_t kSymbolsPerStep = 4;
// Below this many symbols, building the table of runs takes longer than it saves.
constexpr size_t kFewSymbols = 3000;

// What the next kHuffmanBits bits of a stream start with: one symbol, and a run of all that are
// whole. Separate static arrays, because V8 then spends one load on a field and no register.
std::array<uint8_t, kEntries> firstSymbol;
std::array<uint8_t, kEntries> firstBits;
std::array<uint32_t, kEntries> runSymbols;
std::array<uint8_t, kEntries> runBits;
std::array<uint8_t, kEntries> runCount;

struct Stream {
  Bytes coded;
  size_t bit;
  uint8_t* to;
  uint8_t* end;

  // Words that can be decoded with no check on either side.
  [[nodiscard]] size_t safeWords() const {
    const size_t unread = coded.size() - std::min(coded.size(), bit / 8 + 1);
    return std::min(unread / 7, static_cast<size_t>(end - to) / (kCodesPerWord * kSymbolsPerStep));
  }
};

void buildFirsts(const HuffmanTable& table) {
  const auto codes = table.codes();
  for (size_t symbol = 0; symbol < codes.size(); ++symbol) {
    const uint8_t length = table.lengths()[symbol];
    if (length == 0) continue;
    for (size_t entry = codes[symbol]; entry < kEntries; entry += size_t{1} << length) {
      firstSymbol[entry] = symbol;
      firstBits[entry] = length;
    }
  }
}

void buildRuns() {
  for (size_t entry = 0; entry < kEntries; ++entry) {
    uint32_t symbols = 0;
    size_t bits = 0;
    size_t count = 0;
    // No early exit: a code that does not fit fails again, and the branch would be unpredictable.
    unroll<kSymbolsPerStep>([&](auto i) TP_INLINE {
      const size_t next = entry >> bits;
      const size_t fits = bits + firstBits[next] <= kHuffmanBits ? 1 : 0;
      symbols |= uint32_t{firstSymbol[next]} << (8 * i);
      bits += firstBits[next] * fits;
      count += fits;
    });
    runSymbols[entry] = symbols;
    runBits[entry] = bits;
    runCount[entry] = count;
  }
}

TP_INLINE inline void decodeWord(Stream& stream) {
  constexpr uint64_t kMarker = uint64_t{1} << 63;  // How far it moves down is the bits used.
  const size_t bit = stream.bit;
  uint64_t word = load<uint64_t>(stream.coded.data() + bit / 8) >> (bit % 8) | kMarker;
  uint8_t* to = stream.to;
  unroll<kCodesPerWord>([&](auto) TP_INLINE {
    const size_t entry = static_cast<size_t>(word) % kEntries;
    word >>= runBits[entry];
    store(to, runSymbols[entry]);
    to += runCount[entry];
  });
  stream.to = to;
  stream.bit = bit + std::countl_zero(word);
}

// Decodes N streams until one of them nears an end. They take turns by the word, and the processor
// overlaps their look-ups. Taking turns by the look-up makes V8 spill registers.
template <size_t N>
void decodeRuns(Stream* streams) {
  while (true) {
    size_t words = streams[0].safeWords();
    for (size_t s = 1; s < N; ++s) words = std::min(words, streams[s].safeWords());
    if (words == 0) return;
    for (; words > 0; --words) unroll<N>([&](auto s) TP_INLINE { decodeWord(streams[s]); });
  }
}

Status decodeRest(Stream stream) {
  uint32_t bits = 0;
  size_t held = 0;
  size_t next = stream.bit / 8;
  const auto drop = [&](size_t count) TP_INLINE {
    for (; held < count + kHuffmanBits; held += 8, ++next) {
      if (next < stream.coded.size()) bits |= uint32_t{stream.coded[next]} << held;
    }
    bits >>= count;
    held -= count;
  };
  drop(stream.bit % 8);
  while (stream.to < stream.end) {
    *stream.to++ = firstSymbol[bits % kEntries];
    drop(firstBits[bits % kEntries]);
  }
  const bool exact = next - held / 8 == stream.coded.size() && bits == 0;
  return exact ? Status{} : corrupt("a Huffman stream does not end with its last symbol");
}

}  // namespace

Status huffmanDecode(Reader& in, MutableBytes out) {
  HuffmanTable table;
  TP_TRY(table.read(in));
  std::array<Stream, kHuffmanStreams> streams{};
  for (size_t s = 0; s < kHuffmanStreams; ++s) {
    streams[s] = {in.take(in.varint()), 0, out.data() + streamStart(s, out.size()),
                  out.data() + streamStart(s + 1, out.size())};
  }
  TP_TRY(in.status());
  buildFirsts(table);
  if (out.size() >= kFewSymbols) {
    buildRuns();
    decodeRuns<kHuffmanStreams>(streams.data());
    for (Stream& stream : streams) decodeRuns<1>(&stream);
  }
  for (const Stream& stream : streams) TP_TRY(decodeRest(stream));
  return {};
}

}  // namespace tensorpress
