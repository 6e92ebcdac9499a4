#pragma once

#include "base/memory.h"
#include "base/status.h"

namespace tensorpress {

// Bounds-checked reading. Past the end it yields zeros and remembers, so that a parser can read a
// run of fields and check once.
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  Bytes take(size_t count) {
    if (count > rest_.size()) {
      overran_ = true;
      count = 0;
    }
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <class T = uint8_t>
  T read() {
    const Bytes bytes = take(sizeof(T));
    return bytes.empty() ? T{} : load<T>(bytes.data());
  }

  // LEB128 of at most four bytes: nothing within a frame reaches 2^28.
  size_t varint() {
    size_t value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
      const uint8_t byte = read();
      value |= size_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    overran_ = true;
    return 0;
  }

  [[nodiscard]] Bytes rest() const { return rest_; }
  Status status() const { return overran_ ? corrupt("a block overruns its frame") : Status{}; }
  Status finish() const { return rest_.empty() ? status() : corrupt("stray bytes follow a block"); }

 private:
  Bytes rest_;
  bool overran_ = false;
};

}  // namespace tensorpress
