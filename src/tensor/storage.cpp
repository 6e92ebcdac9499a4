#include "tensor/storage.h"

#include <cstdlib>

#include "base/memory.h"
#include "tensor/error.h"

namespace tensorpress {
namespace {

constexpr size_t kCacheLine = 64;
// So that an offset within a block is a signed 32-bit number.
constexpr uint64_t kLargestBlock = INT32_MAX - 4096;

uint64_t usedBytes = 0;
uint64_t limit = uint64_t{1} << 32;

}  // namespace

Storage::Storage(uint64_t bytes) {
  if (bytes <= kLargestBlock && usedBytes + bytes <= limit)
    block_ = static_cast<Block*>(std::malloc(sizeof(Block) + kCacheLine + bytes + kReadableSlack));
  if (block_ == nullptr)
    fail(Fault::Limit, "{} more bytes do not fit in wasm memory, where {} are in use",
         {bytes, usedBytes});
  *block_ = {1, static_cast<size_t>(bytes), 0};
  usedBytes += bytes;
}

Storage::~Storage() {
  if (block_ == nullptr || --block_->owners > 0) return;
  usedBytes -= block_->size;
  std::free(block_);
}

uint8_t* Storage::data() const {
  return reinterpret_cast<uint8_t*>(roundUp(reinterpret_cast<uintptr_t>(block_ + 1), kCacheLine));
}

uint64_t Storage::bytesInUse() { return usedBytes; }
void Storage::setLimit(uint64_t bytes) { limit = bytes; }

}  // namespace tensorpress
