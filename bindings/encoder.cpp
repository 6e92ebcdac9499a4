#include <vector>

#include "base/crc32.h"
#include "codec/frame.h"
#include "convert.h"

namespace tensorpress {
namespace {

// A row of the table that js/container/encode-frame.ts fills and reads back.
struct PieceRow {
  double size, element, columns, fields, step, taps;
  double storedBytes, finite;
  Distortion distortion;
};

int encodeFrameAt(Address data, size_t size, Address table, size_t count) {
  const auto rows = spanAt<PieceRow>(table, count);
  std::vector<Piece> pieces;
  pieces.reserve(count);
  for (const PieceRow& row : rows) {
    pieces.push_back({static_cast<size_t>(row.size),
                      {static_cast<Element>(row.element), static_cast<size_t>(row.columns),
                       static_cast<uint64_t>(row.fields)},
                      {static_cast<float>(row.step), static_cast<size_t>(row.taps)}});
  }
  const int result =
      reportOutput([&](Writer& out) { return encodeFrame(spanAt(data, size), pieces, out); });
  for (size_t i = 0; i < count; ++i) {
    rows[i].storedBytes = pieces[i].storedBytes;
    rows[i].finite = pieces[i].finite ? 1 : 0;
    rows[i].distortion = pieces[i].distortion;
  }
  return result;
}

}  // namespace

EMSCRIPTEN_BINDINGS(encoder) {
  using emscripten::function;
  function("outputAddress", +[] { return addressOf(output().bytes().data()); });
  function("encodeFrame", &encodeFrameAt);
  function(
      "crc32",
      +[](Address bytes, size_t size, uint32_t crc) { return crc32(spanAt(bytes, size), crc); });
  function(
      "huffmanEncodeBlock", +[](Address data, size_t size) {
        return fillOutput([&](Writer& out) {
          out.varint(0);  // A frame of one segment, which decodeFrame reads.
          encodeOrderZero(spanAt(data, size), out);
        });
      });
}

}  // namespace tensorpress
