#include <emscripten/em_macros.h>

#include "../convert.h"
#include "base/checksum.h"
#include "frame/frame.h"

namespace tp = tensorpress;

extern "C" {

EMSCRIPTEN_KEEPALIVE uint64_t checksum(const uint8_t* bytes, size_t size, uint64_t seed) {
  return tp::checksum({bytes, size}, seed);
}

EMSCRIPTEN_KEEPALIVE int decodeFrame(const uint8_t* frame, size_t size, uint8_t* out,
                                     size_t outSize, bool holdsBase) {
  return tp::report(tp::decodeFrame({frame, size}, {out, outSize}, holdsBase));
}
}
