#include "kernels/tiles.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

using Sources = std::array<const float*, kTileRows>;

// It writes up to three vectors too many, which the next run writes over.
TP_INLINE inline float* interleaveRun(const Sources& rows, size_t count, float* tile) {
#pragma clang loop unroll(disable)
  for (size_t k = 0; k < count; k += 4) {
    const auto columns = transposeTile(
        {loadVec(rows[0] + k), loadVec(rows[1] + k), loadVec(rows[2] + k), loadVec(rows[3] + k)});
    unroll<4>([&](auto i) TP_INLINE { storeVec(tile + kTileRows * (k + i), columns[i]); });
  }
  return tile + kTileRows * count;
}

// Where an output pixel's first tap lies.
struct Origin {
  size_t item;
  int64_t z, y, x;
};

Origin originOf(const Window& window, size_t row) {
  const auto& [z, y, x] = window.axes;
  const auto next = [&row](const WindowAxis& axis) {
    const auto size = static_cast<size_t>(axis.output);
    const size_t position = size == 1 ? 0 : row % size;
    if (size > 1) row /= size;
    return axis.start(static_cast<int64_t>(position));
  };
  const int64_t left = next(x);
  const int64_t top = next(y);
  const int64_t front = next(z);
  return {row, front, top, left};
}

bool isInside(int64_t place, const WindowAxis& axis) {
  return static_cast<uint64_t>(place) < static_cast<uint64_t>(axis.input);
}

void packPatches(const LeftMatrix& left, const std::array<Origin, kTileRows>& origins,
                 float* tile) {
  const auto [z, y, x] = left.window->axes;
  // A row of the kernel is then one run.
  bool areTapsAdjacent = x.dilation == 1 && left.stride == static_cast<ptrdiff_t>(left.width);
  for (const Origin& origin : origins)
    areTapsAdjacent &= origin.x >= 0 && origin.x + x.kernel <= x.input;
  for (int64_t kz = 0; kz < z.kernel; ++kz) {
    for (int64_t ky = 0; ky < y.kernel; ++ky) {
      Sources lines{};
      bool isOneRun = areTapsAdjacent;
      for (size_t r = 0; r < kTileRows; ++r) {
        const int64_t depth = origins[r].z + kz * z.dilation;
        const int64_t row = origins[r].y + ky * y.dilation;
        if (isInside(depth, z) && isInside(row, y))
          lines[r] = left.values +
                     ((static_cast<int64_t>(origins[r].item) * z.input + depth) * y.input + row) *
                         x.input * left.stride;
        isOneRun &= lines[r] != nullptr;
      }
      const int64_t runs = isOneRun ? 1 : x.kernel;
      for (int64_t kx = 0; kx < runs; ++kx) {
        Sources taps{};
        unroll<kTileRows>([&](auto r) TP_INLINE {
          const int64_t column = origins[r].x + kx * x.dilation;
          taps[r] = lines[r] != nullptr && isInside(column, x) ? lines[r] + column * left.stride
                                                               : left.zeros;
        });
        tile = interleaveRun(taps, isOneRun ? x.kernel * left.width : left.width, tile);
      }
    }
  }
}

}  // namespace

size_t LeftMatrix::depth() const {
  if (window == nullptr) return width;
  const auto& [z, y, x] = window->axes;
  return width * z.kernel * y.kernel * x.kernel;
}

void packTile(const LeftMatrix& left, size_t first, float* tile) {
  const auto rowAt = [&](size_t r) { return std::min(first + r, left.rows - 1); };
  if (left.window == nullptr) {
    Sources rows{};
    for (size_t r = 0; r < kTileRows; ++r)
      rows[r] = left.values + static_cast<ptrdiff_t>(rowAt(r)) * left.stride;
    interleaveRun(rows, left.width, tile);
    return;
  }
  const WindowAxis& x = left.window->axes.back();
  const int64_t lastStart = x.start(x.output - 1);
  std::array<Origin, kTileRows> origins{};
  for (size_t r = 0; r < kTileRows; ++r) {
    if (r > 0 && origins[r - 1].x < lastStart && first + r < left.rows) {
      origins[r] = origins[r - 1];
      origins[r].x += x.stride;
    } else {
      origins[r] = originOf(*left.window, rowAt(r));
    }
  }
  packPatches(left, origins, tile);
}

}  // namespace tensorpress
