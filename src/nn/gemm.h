// The one matrix product under both kinds of convolution.
#pragma once

#include "base/memory.h"

namespace tensorpress {

// A tile of 4 × 8 sums takes 8 of x86's 16 vector registers. V8 spills with any larger one.
constexpr size_t kTileRows = 4;
constexpr size_t kPanelColumns = 8;

// A left matrix that need not be laid out as one. A row is several runs of `depth` floats, at its
// own offset plus each of `runs`. That reads a convolution's taps in place.
struct LeftMatrix {
  const float* values;
  std::span<const uint32_t> rows;  // a multiple of kTileRows
  std::span<const uint32_t> runs;
  size_t depth;
};

// `right` is packed as [columns / 8, runs, depth, 8], and `out` is [rows, columns].
void multiply(const LeftMatrix& left, const float* right, size_t columns, float* out);

}  // namespace tensorpress
