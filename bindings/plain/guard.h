// For the exports that may throw.
#pragma once

#include <emscripten/em_macros.h>

#include "tensor/tensor.h"

namespace tensorpress {

// Returns the result of `work`, or the negative of its fault. A double holds that and any address.
double guarded(FunctionRef<double()> work);

inline double addressAsResult(const void* address) { return reinterpret_cast<uintptr_t>(address); }

// JavaScript then owns it, until it calls dropTensor.
inline double handleOf(Tensor tensor) { return addressAsResult(new Tensor(std::move(tensor))); }

Shape shapeAt(const double* sizes, size_t rank);

}  // namespace tensorpress
