#include "kernels/product.h"

#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// A block of tiles stays in the L2 cache while all panels pass it. More rows would gain little, as
// the panels are then read once for that many.
constexpr size_t kBlockBytes = 128 << 10;
constexpr size_t kMostTiles = 32;
// The results are finished while they are still in cache.
constexpr size_t kFinishedBytes = 32 << 10;
constexpr size_t kTasksPerThread = 3;

enum Part : uint8_t { kHeldBlock, kTiles, kFloats, kSpare };

}  // namespace

Output Output::from(size_t row, size_t column) const {
  const auto moved = [](const float* first, size_t by) {
    return first != nullptr ? first + by : nullptr;
  };
  const size_t offset = row * stride + column;
  return {values + offset,         stride,    moved(scale, column), moved(bias, column),
          moved(residual, offset), activation};
}

void Output::finish(size_t rows, size_t columns) const {
  for (size_t row = 0; residual != nullptr && row < rows; ++row) {
    float* const sums = values + row * stride;
    const float* const more = residual + row * stride;
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < columns; i += 4)
      storeSome(sums + i, wasm_f32x4_add(loadVec(sums + i), loadVec(more + i)), columns - i);
  }
  if (!activation.changesNothing()) activate(activation, values, values, columns, rows, stride);
}

Scratch::Scratch(size_t threads, std::initializer_list<uint64_t> bytesOfParts) {
  constexpr uint64_t kCacheLine = 64;
  uint64_t total = 0;
  size_t index = 0;
  for (const uint64_t bytes : bytesOfParts) {
    starts_[index++] = static_cast<size_t>(total);
    total += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  }
  starts_.back() = static_cast<size_t>(total);
  memory_ = Storage(total * threads);
}

void runProduct(const Product& product, const LeftMatrix& left, const Output& out) {
  if (left.rows == 0 || product.columns == 0) return;
  const bool converts = product.convertedBytes > 0;
  const uint64_t floatBytes = tileSize(left.depth()) * sizeof(float);
  const uint64_t tileBytes = converts ? product.convertedBytes : floatBytes;
  const size_t panels = divideUp(product.columns, kPanelColumns);
  const size_t tiles = divideUp(left.rows, kTileRows);
  const size_t threads =
      threadsFor(static_cast<double>(tiles * kTileRows) * left.depth() * product.columns);

  size_t blocks = divideUp(tiles, std::clamp<uint64_t>(kBlockBytes / tileBytes, 4, kMostTiles));
  // Threads share the rows where there are enough, as each packs its own, and else the columns.
  constexpr size_t kFewestTilesForAThread = 8;
  if (tiles >= kFewestTilesForAThread * threads) blocks = roundUp(blocks, threads);
  const size_t blockRows = divideUp(tiles, blocks) * kTileRows;
  blocks = divideUp(left.rows, blockRows);
  const size_t panelsAtOnce =
      std::max<size_t>(4, kFinishedBytes / (blockRows * kPanelColumns * sizeof(float)));
  const size_t parts =
      threads == 1 ? 1 : std::min(panels, divideUp(kTasksPerThread * threads, blocks));
  const size_t partPanels = roundUp(divideUp(panels, parts), 2);

  const Scratch scratch(threads, {sizeof(size_t), blockRows / kTileRows * tileBytes,
                                  converts ? floatBytes : 0, product.spareBytes});
  for (size_t thread = 0; thread < threads; ++thread)
    *scratch.part<size_t>(thread, kHeldBlock) = blocks;
  parallelFor(blocks * parts, threads, [&](size_t task, size_t thread) {
    const size_t block = task % blocks;
    const size_t firstRow = block * blockRows;
    const size_t rows = std::min(blockRows, left.rows - firstRow);
    auto* const packed = scratch.part<uint8_t>(thread, kTiles);
    if (std::exchange(*scratch.part<size_t>(thread, kHeldBlock), block) != block) {
      for (size_t row = 0; row < rows; row += kTileRows) {
        uint8_t* const tile = packed + row / kTileRows * tileBytes;
        float* const floats =
            converts ? scratch.part(thread, kFloats) : reinterpret_cast<float*>(tile);
        packTile(left, firstRow + row, floats);
        if (converts) product.convertTile(floats, firstRow + row, tile);
      }
    }
    const size_t end = std::min(panels, (task / blocks + 1) * partPanels);
    for (size_t first = task / blocks * partPanels; first < end; first += panelsAtOnce) {
      const size_t last = std::min(end, first + panelsAtOnce);
      for (size_t panel = first; panel < last; ++panel)
        product.multiplyPanel(packed, rows, panel, scratch.part<uint8_t>(thread, kSpare),
                              out.from(firstRow, panel * kPanelColumns));
      out.from(firstRow, first * kPanelColumns)
          .finish(rows, std::min(product.columns, last * kPanelColumns) - first * kPanelColumns);
    }
  });
}

}  // namespace tensorpress
