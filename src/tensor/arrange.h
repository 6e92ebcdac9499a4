// Tensors made of other tensors' elements, of any type. A result lies in memory as its source does.
#pragma once

#include "tensor/tensor.h"

namespace tensorpress {

// A negative index counts from the end. This returns it counted from the start.
int64_t indexAmong(int64_t index, int64_t size);

// The positions along `axis` that `indices` names.
Tensor take(const Tensor& source, int64_t axis, std::span<const int64_t> indices);

Tensor concatenate(std::span<const Tensor> parts, int64_t axis);

// The same for a key-value cache, [batch, heads, positions, width]. The result has room to grow, so
// appending to it mostly writes in place. `past` stays as it was, and may be absent.
Tensor appendToCache(const Tensor& past, const Tensor& fresh);

// Whether `earlier` is the very memory of `later`, or of its first positions as a cache.
bool startsWith(const Tensor& later, const Tensor& earlier);

}  // namespace tensorpress
