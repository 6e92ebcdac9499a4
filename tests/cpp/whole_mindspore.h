// A whole MindSpore stream in one call, for the tests and the fuzzer.
#pragma once

#include <optional>

#include "copy.h"
#include "entropy/mindspore.h"

namespace tensorpress::mindspore {

inline ByteVector encodeWhole(Bytes data) {
  Encoder encoder;
  Writer coded;
  encoder.count(data);
  encoder.writeTable(coded);
  encoder.write(data, coded);
  encoder.finish(coded);
  return copyOf(coded.bytes());
}

// In two pieces, so that a code may straddle them.
inline std::optional<ByteVector> decodeWhole(Bytes stream) {
  Decoder decoder;
  size_t table = 0;
  if (!decoder.readTable(stream, table).ok()) return std::nullopt;
  const Bytes bits = stream.subspan(table);
  Writer out;
  const bool ok = decoder.read(bits.first(bits.size() / 2), out).ok() &&
                  decoder.read(bits.subspan(bits.size() / 2), out).ok() && decoder.finish().ok();
  return ok ? std::optional(copyOf(out.bytes())) : std::nullopt;
}

}  // namespace tensorpress::mindspore
