#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace tensorpress {

// Kernels read whole vectors, and so up to this many bytes past a tensor's last element.
constexpr size_t kReadableSlack = 64;

// A block of memory that tensors share, freed with the last of them. Only the thread that runs the
// model may copy or drop one. Freed blocks are used again by malloc, which is all the pool needed.
class Storage {
 public:
  Storage() = default;
  // Not zeroed. Throws where memory is short.
  explicit Storage(uint64_t bytes);
  Storage(const Storage& other) : block_(other.block_) {
    if (block_ != nullptr) ++block_->owners;
  }
  Storage(Storage&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Storage();

  explicit operator bool() const { return block_ != nullptr; }
  bool operator==(const Storage& other) const = default;
  // Aligned to a cache line.
  [[nodiscard]] uint8_t* data() const;
  [[nodiscard]] size_t size() const { return block_->size; }
  [[nodiscard]] bool isShared() const { return block_->owners > 1; }

  // For a key-value cache, which has room to grow: the positions that are filled. Otherwise 0.
  [[nodiscard]] size_t& filledPositions() const { return block_->filledPositions; }

  // The bytes in all blocks now, and the most that they may be.
  static uint64_t bytesInUse();
  static void setLimit(uint64_t bytes);

 private:
  struct Block {
    size_t owners;
    size_t size;
    size_t filledPositions;
  };
  Block* block_ = nullptr;
};

}  // namespace tensorpress
