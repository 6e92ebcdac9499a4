// No checksum stands in front of the decoder here. The input is decoded as a frame; then it is
// encoded, as any element type, and must come back; then that frame is damaged and decoded.
#include "codec/frame.h"

#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  const auto seed = in.read<uint16_t>();
  const Layout layout{static_cast<Element>(in.read() % 10), in.read(), 0x030402};
  const bool isFloat = layout.element >= Element::Float16 && layout.element <= Element::Float32;
  const uint8_t fineness = in.read();
  std::vector<uint8_t> anySize(seed % 8192 + 1);
  static_cast<void>(decodeFrame(in.rest(), anySize));

  const size_t plain = std::min<size_t>(seed % 64, in.rest().size());
  const size_t typed = (in.rest().size() - plain) / layout.width() * layout.width();
  if (plain + typed == 0) return;
  auto data = copyOf(in.rest().first(plain + typed));
  const Quantization quantization{isFloat && fineness > 128 ? factorOf(fineness / 2 + 8) : 0,
                                  fineness % 4U};
  std::vector<Piece> pieces{{plain, {}}, {typed, layout, quantization}};
  Writer out;
  require(encodeFrame(data, pieces, out).ok());
  auto frame = copyOf(out.bytes());
  std::vector<uint8_t> back(data.size());
  require(decodeFrame(frame, back).ok() && back == data);
  frame[seed % frame.size()] ^= fineness;
  static_cast<void>(decodeFrame(frame, back));
}
