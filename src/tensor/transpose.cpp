#include "tensor/transpose.h"

#include "base/simd.h"

namespace tensorpress {

void transposeWords(const void* from, size_t rows, size_t columns, void* to) {
  const auto source = [=](size_t r, size_t c) {
    return static_cast<const uint8_t*>(from) + 4 * (r * columns + c);
  };
  const auto target = [=](size_t r, size_t c) {
    return static_cast<uint8_t*>(to) + 4 * (c * rows + r);
  };
  if (rows < 4 || columns < 4) {
    for (size_t i = 0; i < rows * columns; ++i)
      store(target(i / columns, i % columns), load<uint32_t>(source(0, i)));
    return;
  }
  // A band fills a cache line of the target. The last tiles overlap those before them.
  constexpr size_t kBand = 16;
  for (size_t band = 0; band < rows; band += kBand) {
    for (size_t column = 0; column < columns; column += 4) {
      const size_t c = std::min(column, columns - 4);
      for (size_t row = band; row < std::min(band + kBand, rows); row += 4) {
        const size_t r = std::min(row, rows - 4);
        const VecPair upper = interleave<4>(loadVec(source(r, c)), loadVec(source(r + 1, c)));
        const VecPair lower = interleave<4>(loadVec(source(r + 2, c)), loadVec(source(r + 3, c)));
        const VecPair left = interleave<8>(upper.first, lower.first);
        const VecPair right = interleave<8>(upper.second, lower.second);
        storeVec(target(r, c), left.first);
        storeVec(target(r, c + 1), left.second);
        storeVec(target(r, c + 2), right.first);
        storeVec(target(r, c + 3), right.second);
      }
    }
  }
}

}  // namespace tensorpress
