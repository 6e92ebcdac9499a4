// JavaScript passes addresses in wasm memory. A function that can fail returns a negative Fault,
// and leaves the reason in `lastMessage`.
#pragma once

#include <emscripten/bind.h>

#include "base/status.h"
#include "base/writer.h"
#include "plain/message.h"

namespace tensorpress {

using Address = uintptr_t;

template <class T = uint8_t>
T* pointerAt(Address address) {
  return reinterpret_cast<T*>(address);
}

template <class T = uint8_t>
std::span<T> spanAt(Address address, size_t count) {
  return {pointerAt<T>(address), count};
}

inline Address addressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }

inline int report(Status status, size_t result = 0) {
  lastMessage = status.message;
  return status.ok() ? static_cast<int>(result) : -static_cast<int>(status.fault);
}

// Holds a result whose size the caller can't know, until the next one.
inline Writer& output() {
  static Writer writer;
  return writer;
}

template <class Produce>
int reportOutput(Produce produce) {
  output().truncate(0);
  const Status status = produce(output());
  return report(status, output().size());
}

// For what can't fail.
template <class Produce>
int fillOutput(Produce produce) {
  return reportOutput([&](Writer& out) {
    produce(out);
    return Status{};
  });
}

}  // namespace tensorpress
