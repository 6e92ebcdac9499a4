// What both modules have: memory, checksums and the frame decoder. They take only numbers, and as
// plain exports they spare a page Embind's 5 kB.
#include <emscripten/em_macros.h>

#include <cstdlib>

#include "base/checksum.h"
#include "convert.h"
#include "frame/frame.h"

namespace tp = tensorpress;

extern "C" {

EMSCRIPTEN_KEEPALIVE void* allocate(size_t size) {
  return std::aligned_alloc(16, tp::roundUp(size, 16));
}

EMSCRIPTEN_KEEPALIVE void release(void* memory) { std::free(memory); }

EMSCRIPTEN_KEEPALIVE const char* lastMessage() { return tp::lastMessage; }

EMSCRIPTEN_KEEPALIVE uint64_t checksum(const uint8_t* bytes, size_t size, uint64_t seed) {
  return tp::checksum({bytes, size}, seed);
}

EMSCRIPTEN_KEEPALIVE int decodeFrame(const uint8_t* frame, size_t size, uint8_t* out,
                                     size_t outSize, bool holdsBase) {
  return tp::report(tp::decodeFrame({frame, size}, {out, outSize}, holdsBase));
}
}
