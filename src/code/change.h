#pragma once

#include "code/grid.h"

namespace tensorpress {

// Appends the block that turns `base` into `data`, if a codec can. `codes` are those of quantized
// data.
bool encodeChange(Bytes data, Bytes base, Elements elements, const Codes* codes, Writer& out);

}  // namespace tensorpress
