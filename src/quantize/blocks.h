// Block scales, as onnxruntime's MatMulNBits has them. Most are their row's, and so cost nothing
// to code.
#pragma once

#include <vector>

#include "quantize/matrix.h"
#include "quantize/usage.h"

namespace tensorpress {

// For each block of `values`, which are in codes: the factor with which it fits the grid.
std::vector<float> fitBlocks(const Matrix& values, const FixedGrid& grid);

// The same from a piece's weights, as the quantizer will find them.
std::vector<float> blockFactorsOf(const Matrix& weights, const Usage& usage);

void scaleBlocks(const Matrix& values, std::span<const float> factors, bool divides);

}  // namespace tensorpress
