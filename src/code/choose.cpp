// Picks a codec for each block from samples and estimates.
#include <numeric>

#include "base/simd.h"
#include "code/classes.h"
#include "code/encoders.h"
#include "code/grid.h"
#include "code/probe.h"

namespace tensorpress {
namespace {

// Above this sampled entropy, Huffman coding would save under half a per cent.
constexpr double kNoiseBits = 7.92;
// Below this size no table pays for itself.
constexpr size_t kTinyBytes = 24;

bool encodeFill(Bytes data, Writer& out) {
  if (data.size() < 2) return false;
  const Vec first = wasm_u8x16_splat(data[0]);
  size_t at = 0;
  while (at + kVecBytes <= data.size() &&
         !wasm_v128_any_true(wasm_v128_xor(loadVec(&data[at]), first))) {
    at += kVecBytes;
  }
  if (!std::ranges::all_of(data.subspan(at), [&](uint8_t byte) { return byte == data[0]; }))
    return false;
  out.write(Codec::Fill);
  out.byte(data[0]);
  return true;
}

void tryLz(Bytes data, LzEffort effort, size_t start, Writer& out) {
  Writer rival;
  encodeLz(data, effort, rival);
  out.keepShorter(start, rival);
}

bool isNoise(Bytes data) { return entropyOf(sampleBytes(data)) > kNoiseBits; }

// Long codes decode one to a look-up. So as many low bits are set aside as cost next to nothing.
bool encodeWithShorterCodes(Bytes data, const Histogram& counts, size_t codedSize, Writer& out) {
  constexpr size_t kShortestData = 8192;
  constexpr size_t kBitsForTwoCodes = kHuffmanBits / 2;
  if (data.size() < kShortestData || 8 * codedSize < kBitsForTwoCodes * data.size()) return false;
  const auto size = static_cast<double>(data.size());
  const size_t mostBytes = codedSize + codedSize / 512;
  for (size_t bits = 4; bits > 0; --bits) {
    Histogram high{};
    for (size_t byte = 0; byte < counts.size(); ++byte) high[byte >> bits] += counts[byte];
    // No code beats the entropy, which is much quicker to work out.
    const bool mayFit =
        (entropyOf(high) + static_cast<double>(bits)) * size / 8 <= static_cast<double>(mostBytes);
    if (!mayFit || std::ranges::max(high) == data.size()) continue;
    const HuffmanTable table(high);
    if (table.codedSize(high) + bits * data.size() / 8 > mostBytes) continue;
    encodeLowBits(data, bits, table, out);
    return true;
  }
  return false;
}

void encodePlain(Bytes data, Writer& out) {
  const size_t start = out.size();
  encodeOrderZero(data, out);
  if (data.size() < kTinyBytes || (isNoise(data) && repeatedShare(data) == 0)) return;
  tryLz(data, LzEffort::Thorough, start, out);
}

// The sparse and palette codecs, for values that are not all different.
bool encodeRepeatedValues(Bytes data, Elements elements, Writer& out) {
  const size_t width = elements.width();
  const ValueSample sample = sampleValues(data, width);
  if (sample.size < 64) return false;
  const bool few = sample.distinct * 8 <= sample.size * 7;
  const bool dominant = sample.commonestCount * 2 > sample.size && sample.distinct > 16;
  if (few && !dominant && encodePalette(data, width, out)) return true;
  if (sample.commonestCount * 32 < sample.size) return false;
  encodeSparse(data, elements, sample.commonest, out);
  return true;
}

size_t huffmanBytesOf(Bytes data) {
  const Histogram counts = countBytes(data);
  return std::min(data.size(), HuffmanTable(counts).codedSize(counts));
}

// Weights that are quantized already. Huffman codes decode faster, so classes must save something.
void encodeSmallIntegers(Bytes data, Elements elements, Writer& out) {
  constexpr size_t kFewestForClasses = 8192;
  constexpr size_t kUsualRow = 256;
  constexpr double kWorthwhile = 0.997;
  constexpr double kPlainBits = 4.5;
  if (data.size() < kFewestForClasses) return encodeSymbols(data, out);
  const bool hasRows = elements.columns > 1 && elements.columns <= data.size();
  const size_t columns = hasRows ? elements.columns : kUsualRow;
  // Without a dominant symbol or repeats, a Huffman block's size is known without writing it.
  const bool isPlain = entropyOf(sampleBytes(data)) > kPlainBits && repeatedShare(data) == 0;
  Writer rival;
  if (!isPlain) encodeSymbols(data, rival);
  const size_t rivalBytes = isPlain ? huffmanBytesOf(data) : rival.size();
  const size_t start = out.size();
  // A model that was restored to int8 may be compressed again, and its codes still follow the
  // trellis.
  if (const std::optional<Codes> codes = codesOnTrellis(data, elements)) {
    encodeTrellis(*codes, out);
  } else if (!encodeClasses(data, columns, false, kWorthwhile * static_cast<double>(rivalBytes),
                            out)) {
    return isPlain ? encodeSymbols(data, out) : out.append(rival.bytes());
  }
  if (out.size() - start <= rivalBytes) return;
  out.truncate(start);
  encodeSymbols(data, out);
}

}  // namespace

size_t Elements::width() const {
  switch (type) {
    case Element::Int16:
    case Element::Float16:
    case Element::BFloat16: return 2;
    case Element::Int32:
    case Element::Float32: return 4;
    case Element::Int64: return 8;
    case Element::Record: {
      const auto sizes = std::bit_cast<std::array<uint8_t, 8>>(fields);
      return std::accumulate(sizes.begin(), sizes.end(), size_t{0});
    }
    default: return 1;
  }
}

void encodeStored(Bytes data, Writer& out) {
  out.write(Codec::Stored);
  out.append(data);
}

void encodeHuffman(Bytes data, const HuffmanTable& table, Writer& out) {
  out.write(Codec::Huffman);
  huffmanEncode(data, table, out);
}

void encodeOrderZero(Bytes data, Writer& out) {
  if (encodeFill(data, out)) return;
  if (data.size() >= kTinyBytes && !isNoise(data)) {
    const Histogram counts = countBytes(data);
    const HuffmanTable table(counts);
    if (const size_t size = table.codedSize(counts); size < data.size()) {
      if (!encodeWithShorterCodes(data, counts, size, out)) encodeHuffman(data, table, out);
      return;
    }
  }
  encodeStored(data, out);
}

void encodeBytes(Bytes data, Writer& out) {
  const size_t start = out.size();
  encodeOrderZero(data, out);
  const size_t size = out.size() - start;
  // Huffman coding stops at one bit a byte; LZ goes on from there.
  const bool nearFloor = size * 6 < data.size();
  if (size > kTinyBytes && (nearFloor || repeatedShare(data) > 0)) {
    tryLz(data, LzEffort::Quick, start, out);
  }
}

// Huffman codes lose most on likely symbols, so those are joined into pairs or taken out.
void encodeSymbols(Bytes data, Writer& out) {
  if (encodeFill(data, out)) return;
  if (data.size() < kTinyBytes) return encodeStored(data, out);
  uint8_t allBits = data[0] | data[data.size() / 2];
  if (allBits < 16) {
    for (const uint8_t symbol : data) allBits |= symbol;
  }
  const size_t bits = std::bit_ceil(static_cast<size_t>(std::bit_width(allBits)));
  if (bits < 4) return encodePacked(data, bits, out);

  const Histogram counts = sampleBytes(data);
  const auto commonest = std::ranges::max_element(counts);
  const size_t total = std::accumulate(counts.begin(), counts.end(), size_t{0});
  if (*commonest > total * (bits == 4 ? 0.8 : 0.55)) {
    return encodeSparse(data, {Element::Int8}, commonest - counts.begin(), out);
  }
  const double entropy = entropyOf(counts);
  if (bits == 4 && (entropy < kPairsPayBelowBits || entropy > 3.95)) {
    return encodePacked(data, bits, out);
  }
  encodeBytes(data, out);
}

void encodeDense(Bytes data, Elements elements, Writer& out) {
  if (encodeFill(data, out)) return;
  if (data.size() < kTinyBytes) return encodeStored(data, out);
  if (elements.width() == 1) return encodeBytes(data, out);
  if (elements.type == Element::BFloat16) return encodeFloats(data, elements.columns, out);
  if (elements.type == Element::Float32 && encodeWidened(data, elements.columns, out)) return;
  // The low half of a float32 is usually noise, which is not worth splitting further.
  if (elements.type == Element::Int16 && isNoise(data)) return encodeBytes(data, out);
  encodeHalves(data, elements, out);
}

void encodeElements(Bytes data, Elements elements, Writer& out) {
  if (encodeFill(data, out)) return;
  if (elements.type <= Element::Plain) return encodePlain(data, out);
  if (elements.type == Element::Record) return encodeRecords(data, elements, out);
  if (elements.width() == 1) return encodeSmallIntegers(data, elements, out);
  if (!encodeRepeatedValues(data, elements, out)) encodeDense(data, elements, out);
}

}  // namespace tensorpress
