// The left side of a matrix product. Its rows are interleaved in fours, so that a micro-kernel
// reads one stream: a tile is [depth, 4].
#pragma once

#include "kernels/window.h"

namespace tensorpress {

// A tile of 4 × 8 sums takes 8 of x86's 16 vector registers. V8 spills with any larger one.
constexpr size_t kTileRows = 4;
constexpr size_t kPanelColumns = 8;

// Rows of floats, or the patches of a picture. The row of an output pixel is then the channels of
// each of its taps in turn, read in place (implicit im2col).
struct LeftMatrix {
  const float* values;
  size_t rows;
  size_t width;      // of a row, or of a pixel
  ptrdiff_t stride;  // from one to the next
  const Window* window = nullptr;
  const float* zeros = nullptr;  // a pixel of padding

  [[nodiscard]] size_t depth() const;
};

// The floats that a tile takes, with room for whole vectors.
constexpr uint64_t tileSize(uint64_t depth) { return kTileRows * (depth + 8); }

// The four rows from `first`. The last row stands in for any that are missing.
void packTile(const LeftMatrix& left, size_t first, float* tile);

}  // namespace tensorpress
