#pragma once

#include "base/memory.h"

namespace tensorpress {

constexpr size_t kLongestCode = 56;

// The lengths of the best prefix code with none above `limit`; 0 for a symbol that never occurs.
// The symbols that do occur must number at most 2^limit.
void findCodeLengths(std::span<const uint32_t> counts, size_t limit, std::span<uint8_t> lengths);

// Canonical codes, first bit highest: shorter codes come first, and equal lengths go by symbol.
void assignCodes(Bytes lengths, std::span<uint64_t> codes);

}  // namespace tensorpress
