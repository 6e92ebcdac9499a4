// The codes of int8 and int4 targets. The input stands for weights, whose codes must come back,
// alone and from those of an earlier version; then each block is damaged and decoded.
#include "frame/frame.h"
#include "fuzz.h"
#include "quantize/piece.h"

namespace tensorpress {
namespace {

constexpr size_t kBlock = 32;
constexpr std::array<FixedGrid, 4> kGrids{{
    {.largestCode = 7, .block = kBlock},
    {.largestCode = 127, .isOnTrellis = true, .block = kBlock},
    {.largestCode = 127, .isOnTrellis = true},
    {.largestCode = 64},
}};

// `before` is what the decoder finds in its output.
void decodeWholeAndDamaged(Bytes block, Bytes before, bool holdsBase, Bytes wanted, uint16_t seed) {
  ByteVector frame(1 + block.size());
  std::ranges::copy(block, frame.begin() + 1);
  ByteVector back = copyOf(before);
  require(decodeFrame(frame, back, holdsBase).ok() && std::ranges::equal(back, wanted));
  frame[seed % frame.size()] ^= 1 + seed % 255;
  static_cast<void>(decodeFrame(frame, back, holdsBase));
}

}  // namespace

void fuzz(Reader in) {
  const auto seed = in.read<uint16_t>();
  const size_t columns = kBlock * (1 + in.read() % 8);
  const uint8_t kind = in.read();
  const float step = factorOf(kUnitFactor - in.read() % 24);
  const Bytes bytes = in.rest().first(in.rest().size() / columns * columns);
  if (bytes.empty()) return;

  Usage usage{.spread = 1, .mayPredict = false, .grid = kGrids[kind % kGrids.size()]};
  usage.grid.unit = step;
  const Element type = kind < 128 && usage.grid.block == 0 ? Element::Int8 : Element::Uint8;
  const auto quantized = [&](float drift, ByteVector& codes) {
    std::vector<float> weights(bytes.size());
    for (size_t i = 0; i < bytes.size(); ++i)
      weights[i] = static_cast<int8_t>(bytes[i]) / 32.F + drift * static_cast<float>(i % 3);
    codes.resize(bytes.size() / (usage.grid.isNibbles() ? 2 : 1));
    return QuantizedPiece(asBytes(std::span(weights)), {Element::Float32, columns}, usage, step,
                          codes, type);
  };
  ByteVector base;
  ByteVector codes;
  quantized(step / 8, base);
  const QuantizedPiece piece = quantized(0, codes);

  Writer whole;
  piece.code(whole);
  decodeWholeAndDamaged(whole.bytes(), base, false, codes, seed);
  Writer change;
  piece.codeChange(codes, base, change);
  if (change.size() > 0) decodeWholeAndDamaged(change.bytes(), base, true, codes, seed);
}

}  // namespace tensorpress
