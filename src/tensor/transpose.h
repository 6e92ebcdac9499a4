#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorpress {

// Of a matrix of 4-byte elements.
void transposeWords(const void* from, size_t rows, size_t columns, void* to);
// Both sides must be 16 or more.
void transposeBytes(const uint8_t* from, size_t rows, size_t columns, uint8_t* to);

}  // namespace tensorpress
