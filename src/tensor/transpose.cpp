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

void transposeBytes(const uint8_t* from, size_t rows, size_t columns, uint8_t* to) {
  // Eight rows at a time fit the registers. The last tiles overlap those before them.
  constexpr size_t kRows = 8;
  for (size_t column = 0; column < columns; column += kVecBytes) {
    const size_t c = std::min(column, columns - kVecBytes);
    for (size_t row = 0; row < rows; row += kRows) {
      const size_t r = std::min(row, rows - kRows);
      std::array<Vec, kRows> tile{};
      unroll<kRows>([&](auto i) TP_INLINE { tile[i] = loadVec(from + (r + i) * columns + c); });
      unroll<3>([&](auto) TP_INLINE {
        const auto before = tile;
        unroll<kRows / 2>([&](auto i) TP_INLINE {
          const VecPair mixed = interleave<1>(before[i], before[i + kRows / 2]);
          tile[2 * i] = mixed.first;
          tile[2 * i + 1] = mixed.second;
        });
      });
      unroll<kRows>([&](auto i) TP_INLINE {
        uint8_t* const place = to + (c + 2 * i) * rows + r;
        wasm_v128_store64_lane(place, tile[i], 0);
        wasm_v128_store64_lane(place + rows, tile[i], 1);
      });
    }
  }
}

}  // namespace tensorpress
