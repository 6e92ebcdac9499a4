// What every module has. The functions in this folder take only numbers, and as plain exports they
// spare a page Embind's 5 kB.
#include "base/memory.h"

#include <emscripten/em_macros.h>

#include <cstdlib>

#include "message.h"

extern "C" {

EMSCRIPTEN_KEEPALIVE void* allocate(size_t size) {
  return std::aligned_alloc(16, tensorpress::roundUp(size, 16));
}

EMSCRIPTEN_KEEPALIVE void release(void* memory) { std::free(memory); }

EMSCRIPTEN_KEEPALIVE const char* lastMessage() { return tensorpress::lastMessage; }
}
