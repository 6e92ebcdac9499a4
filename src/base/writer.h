#pragma once

#include <string_view>
#include <utility>

#include "base/memory.h"

namespace tensorpress {

// A growing run of bytes.
class Writer {
 public:
  // Appends `count` unset bytes. The pointer is good until the next append.
  uint8_t* extend(size_t count) {
    if (size_ + count > storage_.size()) {
      Buffer<> larger(std::max(size_ + count, storage_.size() * 2));
      copyBytes(bytes(), larger.data());
      storage_ = std::move(larger);
    }
    return storage_.data() + std::exchange(size_, size_ + count);
  }

  template <class T>
  void write(T value) {
    store(extend(sizeof value), value);
  }

  void byte(size_t value) { write(static_cast<uint8_t>(value)); }
  void append(Bytes more) { copyBytes(more, extend(more.size())); }
  void text(std::string_view more) { std::ranges::copy(more, extend(more.size())); }

  void varint(size_t value) {
    for (; value >= 0x80; value >>= 7) byte(value | 0x80);
    byte(value);
  }

  void truncate(size_t size) { size_ = size; }

  // Puts `rival` in place of all that was written from `start` on, if it is shorter.
  void keepShorter(size_t start, const Writer& rival) {
    if (rival.size() >= size_ - start) return;
    truncate(start);
    append(rival.bytes());
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Bytes bytes() const { return storage_.first(size_); }

 private:
  Buffer<> storage_;
  size_t size_ = 0;
};

}  // namespace tensorpress
