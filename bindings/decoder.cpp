// What both modules have: memory, checksums and the frame decoder.
#include <cstdlib>

#include "base/checksum.h"
#include "convert.h"
#include "frame/frame.h"

namespace tensorpress {

EMSCRIPTEN_BINDINGS(decoder) {
  using emscripten::function;
  function(
      "allocate",
      +[](size_t size) { return addressOf(std::aligned_alloc(16, roundUp(size, 16))); });
  function("release", +[](Address address) { std::free(pointerAt(address)); });
  function("lastMessage", +[] { return addressOf(lastMessage); });
  function(
      "checksum", +[](Address bytes, size_t size, uint64_t seed) {
        return checksum(spanAt(bytes, size), seed);
      });
  function(
      "decodeFrame", +[](Address frame, size_t size, Address out, size_t outSize, bool holdsBase) {
        return report(decodeFrame(spanAt(frame, size), spanAt(out, outSize), holdsBase));
      });
}

}  // namespace tensorpress
