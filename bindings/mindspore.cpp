#include "entropy/mindspore.h"

#include "convert.h"

namespace tensorpress::mindspore {
namespace {

// One of each is enough: JavaScript takes a stream from start to end without yielding.
Encoder encoder;
Decoder decoder;

}  // namespace

EMSCRIPTEN_BINDINGS(mindspore) {
  using emscripten::function;
  function("mindsporeStart", +[] { encoder = {}; });
  function("mindsporeCount", +[](Address data, size_t size) { encoder.count(spanAt(data, size)); });
  function(
      "mindsporeWriteTable",
      +[] { return fillOutput([](Writer& out) { encoder.writeTable(out); }); });
  function(
      "mindsporeWrite", +[](Address data, size_t size) {
        return fillOutput([&](Writer& out) { encoder.write(spanAt(data, size), out); });
      });
  function(
      "mindsporeWriteEnd", +[] { return fillOutput([](Writer& out) { encoder.finish(out); }); });
  function(
      "mindsporeReadTable", +[](Address start, size_t size) {
        decoder = {};
        const Status status = decoder.readTable(spanAt(start, size), size);
        return report(status, size);
      });
  function(
      "mindsporeRead", +[](Address bits, size_t size) {
        return reportOutput([&](Writer& out) { return decoder.read(spanAt(bits, size), out); });
      });
  function("mindsporeReadEnd", +[] { return report(decoder.finish()); });
}

}  // namespace tensorpress::mindspore
