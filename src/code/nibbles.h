// Codes of 4 bits, two to a byte, the first lowest. They count from 8. The other codecs see each as
// a byte of its own, which counts from 128.
#pragma once

#include "code/block.h"

namespace tensorpress {

void packNibbles(Bytes codes, MutableBytes pairs);
Buffer<> unpackNibbles(Bytes pairs);

Status decodeNibbles(BlockReader& in, MutableBytes out, bool holdsBase);

}  // namespace tensorpress
