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
  // A band takes a cache line of each row. The last tiles overlap those before them.
  constexpr size_t kBand = 16;
  const size_t down = 4 * columns;
  const size_t across = 4 * rows;
  for (size_t band = 0; band < columns; band += kBand) {
    const size_t end = std::min(band + kBand, columns);
    const size_t first = std::min(band, end - 4);
    for (size_t row = 0; row < rows; row += 4) {
      const size_t r = std::min(row, rows - 4);
      for (size_t column = first; column < end; column += 4) {
        const size_t c = std::min(column, end - 4);
        const uint8_t* const in = source(r, c);
        const auto tile = transposeTile(
            {loadVec(in), loadVec(in + down), loadVec(in + 2 * down), loadVec(in + 3 * down)});
        unroll<4>([&](auto i) TP_INLINE { storeVec(target(r, c) + i * across, tile[i]); });
      }
    }
  }
}

}  // namespace tensorpress
