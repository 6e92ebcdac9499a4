#pragma once

#include <array>

#include "base/memory.h"

namespace tensorpress {

using Histogram = std::array<uint32_t, 256>;

Histogram countBytes(Bytes bytes);

// Counts about 4,096 bytes, in short runs spread over all of `bytes`.
Histogram sampleBytes(Bytes bytes);

// Bits per symbol under an ideal code.
double entropyOf(std::span<const uint32_t> counts);

}  // namespace tensorpress
