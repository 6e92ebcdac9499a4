#include "tensor/nc4hw4.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

// Runs `whole` on each full vector of pixels in each block, and `single` on each other element.
template <size_t Width, class Whole, class Single>
void forEachBlock(size_t channels, size_t pixels, Whole whole, Single single) {
  const size_t plane = pixels * Width;
  for (size_t first = 0; first < channels; first += 4) {
    const size_t start = first * plane;
    const size_t present = std::min<size_t>(4, channels - first);
    size_t at = 0;
    for (; at + kVecBytes <= plane; at += kVecBytes) whole(start + at, start + 4 * at, present);
    for (; at < plane; at += Width) {
      for (size_t c = 0; c < 4; ++c)
        single(start + c * plane + at, start + 4 * at + c * Width, c < present);
    }
  }
}

}  // namespace

void packChannels(size_t width, const uint8_t* planes, size_t channels, size_t pixels,
                  uint8_t* blocks) {
  withWord(width, [=]<class Word>(Word) {
    constexpr size_t kWidth = sizeof(Word);
    const auto whole = [=](size_t from, size_t to, size_t present) {
      const auto channel = [&](size_t c) {
        return c < present ? loadVec(planes + from + c * pixels * kWidth) : wasm_i32x4_splat(0);
      };
      const VecPair even = interleave<kWidth>(channel(0), channel(2));
      const VecPair odd = interleave<kWidth>(channel(1), channel(3));
      storePair(blocks + to, interleave<kWidth>(even.first, odd.first));
      storePair(blocks + to + 2 * kVecBytes, interleave<kWidth>(even.second, odd.second));
    };
    forEachBlock<kWidth>(channels, pixels, whole, [=](size_t from, size_t to, bool present) {
      store(blocks + to, present ? load<Word>(planes + from) : Word{});
    });
  });
}

void unpackChannels(size_t width, const uint8_t* blocks, size_t channels, size_t pixels,
                    uint8_t* planes) {
  withWord(width, [=]<class Word>(Word) {
    constexpr size_t kWidth = sizeof(Word);
    const auto whole = [=](size_t to, size_t from, size_t present) {
      const auto split = [](VecPair pair) { return deinterleave<kWidth>(pair.first, pair.second); };
      const VecPair front = split(loadPair(blocks + from));
      const VecPair back = split(loadPair(blocks + from + 2 * kVecBytes));
      const VecPair even = split({front.first, back.first});
      const VecPair odd = split({front.second, back.second});
      const std::array<Vec, 4> channel{even.first, odd.first, even.second, odd.second};
      for (size_t c = 0; c < present; ++c) storeVec(planes + to + c * pixels * kWidth, channel[c]);
    };
    forEachBlock<kWidth>(channels, pixels, whole, [=](size_t to, size_t from, bool present) {
      if (present) store(planes + to, load<Word>(blocks + from));
    });
  });
}

}  // namespace tensorpress
