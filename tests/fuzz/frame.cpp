// No checksum stands in front of the decoder here. The input is decoded as a frame; then it is
// encoded, as any element type, and must come back; then that frame is damaged and decoded.
#include "frame/frame.h"

#include "analyse/survey.h"
#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  const auto seed = in.read<uint16_t>();
  const Elements elements{static_cast<Element>(in.read() % 11), in.read(), 0x030402};
  const uint8_t fineness = in.read();
  std::vector<uint8_t> anySize(seed % 8192 + 1);
  static_cast<void>(decodeFrame(in.rest(), anySize));

  const size_t plain = std::min<size_t>(seed % 64, in.rest().size());
  const size_t typed = (in.rest().size() - plain) / elements.width() * elements.width();
  if (plain + typed == 0) return;
  auto data = copyOf(in.rest().first(plain + typed));
  FrameEncoder encoder(data);
  require(encoder.addExact(plain, {}).ok());
  const MutableBytes piece = MutableBytes(data).subspan(plain);
  const auto isOrdinary = [&] {
    return surveyPiece(piece, elements, {}, false).finding == Finding::Ordinary;
  };
  if (elements.isFloat() && fineness > 128 && typed > 0 && isOrdinary()) {
    const Usage usage{fineness % 8U > 3, fineness % 4U};
    const Codes codes =
        quantize({piece, elements}, elements.type, usage, factorOf(fineness / 2 + 8));
    restoreCodes(codes, piece);
    Writer block;
    encodeCodes(codes, block);
    require(encoder.addCoded(typed, block.bytes()).ok());
  } else {
    require(encoder.addExact(typed, elements).ok());
  }
  Writer out;
  require(encoder.finish(out).ok());
  auto frame = copyOf(out.bytes());
  std::vector<uint8_t> back(data.size());
  require(decodeFrame(frame, back).ok() && back == data);
  frame[seed % frame.size()] ^= fineness;
  static_cast<void>(decodeFrame(frame, back));
}
