#pragma once

#include "tensor/tensor.h"

namespace tensorpress {

// Both have one shape and one size of element.
void copyElements(const Tensor& from, const Tensor& to);

// memcpy, for runs that are often short.
void copyRun(const void* from, void* to, size_t bytes);

}  // namespace tensorpress
