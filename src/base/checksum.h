#pragma once

#include "base/memory.h"

namespace tensorpress {

// XXH3, 64 bits.
uint64_t checksum(Bytes bytes, uint64_t seed);

}  // namespace tensorpress
