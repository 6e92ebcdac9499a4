#pragma once

#include "base/memory.h"
#include "tensor/dtype.h"

namespace tensorpress {

// Both functions overwrite their input with a form in which equal values have equal bits.

// NaN differs from NaN, and 0 equals -0.
bool valuesEqual(DType type, MutableBytes a, MutableBytes b);

// 0 where all values are zero, so that zeros need not exist to be hashed.
uint64_t hashValues(DType type, MutableBytes values, uint64_t seed);

}  // namespace tensorpress
