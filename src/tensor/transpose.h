#pragma once

#include <cstddef>

namespace tensorpress {

// Of a matrix of 4-byte elements.
void transposeWords(const void* from, size_t rows, size_t columns, void* to);

}  // namespace tensorpress
