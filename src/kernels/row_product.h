// One row of floats times a matrix. Each weight is used once, so memory sets the pace, and these
// read the matrix where it lies, at several places at a time.
#pragma once

#include "kernels/product.h"

namespace tensorpress {

// The dot products of `row` with `count` vectors that lie `stride` apart.
void dotEach(const float* row, const float* vectors, ptrdiff_t stride, size_t count, size_t width,
             float* out);

// The sum of `count` such vectors, each times its weight.
void addWeighted(const float* weights, const float* vectors, ptrdiff_t stride, size_t count,
                 size_t width, float* out);

void multiplyRow(const float* row, const Panels& panels, const Output& out);

}  // namespace tensorpress
