// A frame cuts its bytes into segments, and gathers the segments into groups. Each group is one
// block, so that graph bytes or tiny tensors share a table however they are interleaved.
#pragma once

#include "codec/grid.h"

namespace tensorpress {

constexpr size_t kLargestFrame = size_t{2} << 20;

// A run of bytes of one kind, and what it came to.
struct Piece {
  size_t size = 0;
  Layout layout;
  Quantization quantization;

  double storedBytes = 0;
  bool finite = true;     // found out only where quantization was asked for
  Distortion distortion;  // all 0 where the piece stayed exact
};

// The pieces must cover `data`. The frame is never more than two bytes longer.
// Quantized pieces are overwritten with what they will decode to.
Status encodeFrame(MutableBytes data, std::span<Piece> pieces, Writer& out);

Status decodeFrame(Bytes frame, MutableBytes out);

}  // namespace tensorpress
