// Between planes, [channels, pixels], and blocks of four channels, [ceil(channels / 4), pixels, 4].
#pragma once

#include "base/memory.h"

namespace tensorpress {

// `width` is an element's size. Channels that are missing from the last block are zeros.
void packChannels(size_t width, const uint8_t* planes, size_t channels, size_t pixels,
                  uint8_t* blocks);
void unpackChannels(size_t width, const uint8_t* blocks, size_t channels, size_t pixels,
                    uint8_t* planes);

}  // namespace tensorpress
