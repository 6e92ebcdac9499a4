#pragma once

#include "base/memory.h"
#include "tensor/dtype.h"

namespace tensorpress {

// Floats round once, to nearest even. A float becomes an integer by truncation, saturating, and
// NaN becomes 0. Integers wrap. Both arrays are aligned for their types.
void cast(DType from, const void* in, DType to, void* out, size_t count);

}  // namespace tensorpress
