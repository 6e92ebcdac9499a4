#include <emscripten/em_macros.h>

#include <cstdint>

#include "tensor/parallel.h"

extern "C" {

// NOLINTNEXTLINE(bugprone-reserved-identifier): Emscripten's.
void _emscripten_stack_restore(uintptr_t top);

EMSCRIPTEN_KEEPALIVE void setThreads(size_t count) { tensorpress::setThreadCount(count); }

// A worker's instance shares our memory, so it first needs a stack of its own.
EMSCRIPTEN_KEEPALIVE void serve(size_t thread, uintptr_t stackTop) {
  _emscripten_stack_restore(stackTop);
  tensorpress::serveAsWorker(thread);
}

EMSCRIPTEN_KEEPALIVE void dismissWorkers() { tensorpress::dismissWorkers(); }
}
