#pragma once

#include <cstring>

#include "support.h"
#include "tensor/tensor.h"

namespace tensorpress {

template <class T>
Tensor tensorOf(DType type, const Shape& shape, const std::vector<T>& values) {
  Tensor tensor(type, shape);
  std::memcpy(tensor.data<T>(), values.data(), tensor.bytes());
  return tensor;
}

inline Tensor normalTensor(const Shape& shape, unsigned seed = 1) {
  return tensorOf(DType::Float32, shape, normalFloats(shape.count(), 1, seed));
}

// While it lives, tensors may take this many bytes more.
struct MemoryLimit {
  explicit MemoryLimit(uint64_t bytes) { Storage::setLimit(Storage::bytesInUse() + bytes); }
  ~MemoryLimit() { Storage::setLimit(UINT64_MAX); }
};

}  // namespace tensorpress
