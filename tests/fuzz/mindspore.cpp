#include "entropy/mindspore.h"

#include "fuzz.h"

namespace tensorpress {
namespace {

bool decode(Bytes stream, Writer& out) {
  mindspore::Decoder decoder;
  size_t table = 0;
  if (!decoder.readTable(stream, table).ok()) return false;
  const Bytes bits = stream.subspan(table);
  return decoder.read(bits.first(bits.size() / 2), out).ok() &&
         decoder.read(bits.subspan(bits.size() / 2), out).ok() && decoder.finish().ok();
}

}  // namespace

void fuzz(Reader in) {
  const Bytes data = in.rest();
  Writer ignored;
  decode(data, ignored);

  mindspore::Encoder encoder;
  Writer coded;
  encoder.count(data);
  encoder.writeTable(coded);
  encoder.write(data, coded);
  encoder.finish(coded);
  Writer back;
  require(decode(copyOf(coded.bytes()), back) && std::ranges::equal(back.bytes(), data));
}

}  // namespace tensorpress
