#pragma once

#include <vector>

#include "base/memory.h"

namespace tensorpress {

using ByteVector = std::vector<uint8_t>;

// Sized exactly, so that ASan sees any access past the end.
inline ByteVector copyOf(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace tensorpress
