// The codecs of an update. The input is decoded over a base; then it is the base of a slightly
// changed copy, which must come back; then that block is decoded damaged, and over a wrong base.
#include "code/change.h"

#include "analyse/survey.h"
#include "frame/frame.h"
#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  const auto seed = in.read<uint16_t>();
  const Elements elements{static_cast<Element>(in.read() % 11), in.read(), 0x030402};
  const uint8_t fineness = in.read();
  ByteVector anySize(seed % 8192 + 1, fineness);
  static_cast<void>(decodeFrame(in.rest(), anySize, true));

  const size_t rowBytes = elements.width() * std::max<size_t>(1, elements.columns);
  const ByteVector base = copyOf(in.rest().first(in.rest().size() / rowBytes * rowBytes));
  if (base.empty()) return;
  ByteVector data = base;
  for (size_t at = 0; at < data.size(); at += 1 + seed % 13) data[at] ^= at % (1 + seed / 256);
  std::optional<Codes> codes;
  if (elements.isFloat() && fineness > 128 &&
      surveyPiece(data, elements, {}, false).finding == Finding::Ordinary) {
    codes =
        quantize({data, elements}, elements.type, {fineness % 8U > 3}, factorOf(fineness / 2 + 8));
    restoreCodes(*codes, data);
  }
  Writer out;
  out.write<uint8_t>(0);
  if (!encodeChange(data, base, elements, codes ? &*codes : nullptr, out)) return;
  ByteVector frame = copyOf(out.bytes());
  ByteVector back = base;
  require(decodeFrame(frame, back, true).ok() && back == data);
  std::ranges::reverse(back);
  static_cast<void>(decodeFrame(frame, back, true));
  frame[seed % frame.size()] ^= fineness;
  back = base;
  static_cast<void>(decodeFrame(frame, back, true));
}
