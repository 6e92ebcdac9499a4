#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

namespace tensorpress {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

// Unaligned access: tensors in real files start at any byte.
template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
auto asBytes(std::span<T> values) {
  using Byte = std::conditional_t<std::is_const_v<T>, const uint8_t, uint8_t>;
  return std::span(reinterpret_cast<Byte*>(values.data()), values.size_bytes());
}

inline void copyBytes(Bytes from, uint8_t* to) { std::copy_n(from.data(), from.size(), to); }

constexpr size_t divideUp(size_t value, size_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr size_t roundUp(size_t value, size_t multiple) {
  return divideUp(value, multiple) * multiple;
}

// Calls `action` with a zero of the unsigned type that is `width` (1, 2, 4 or 8) bytes wide.
template <class Action>
auto withWord(size_t width, Action action) {
  switch (width) {
    case 1: return action(uint8_t{});
    case 2: return action(uint16_t{});
    case 4: return action(uint32_t{});
    default: return action(uint64_t{});
  }
}

// A heap array that, unlike std::vector, spends no time on zeroing.
template <class T = uint8_t>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : items_(std::make_unique_for_overwrite<T[]>(size)), size_(size) {}

  [[nodiscard]] T* data() const { return items_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  [[nodiscard]] std::span<T> first(size_t count) const { return {data(), count}; }
  T& operator[](size_t index) const { return items_[index]; }

 private:
  std::unique_ptr<T[]> items_;
  size_t size_ = 0;
};

}  // namespace tensorpress
