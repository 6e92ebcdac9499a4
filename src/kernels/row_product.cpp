#include "kernels/row_product.h"

#include "kernels/micro_kernel.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// A processor fetches several long streams faster than one: 28 GB/s against 16, where it was
// measured.
constexpr size_t kStreams = 4;

// The items of each quarter, side by side. The last item stands in for any that are missing.
template <class Visit>
TP_INLINE inline void inStreams(size_t count, Visit visit) {
  const size_t quarter = divideUp(count, kStreams);
  for (size_t first = 0; first < quarter; ++first) {
    std::array<size_t, kStreams> items{};
    unroll<kStreams>([&](auto i)
                         TP_INLINE { items[i] = std::min(first + i * quarter, count - 1); });
    visit(items);
  }
}

void multiplyPanels(const float* row, const Panels& panels, size_t first, size_t count,
                    float* out) {
  const size_t depth = panels.depth();
  inStreams(count, [&](const auto& items) TP_INLINE {
    std::array<const uint32_t*, kStreams> from{};
    unroll<kStreams>([&](auto i) TP_INLINE { from[i] = panels.panel(first + items[i], nullptr); });
    Sums<kStreams> sums{};
#pragma clang loop unroll(disable)
    for (size_t k = 0; k < depth; ++k) {
      const Vec value = wasm_v128_load32_splat(row + k);
      unroll<2 * kStreams>([&](auto i) TP_INLINE {
        sums[i] = multiplyAdd(value, loadVec(from[i / 2] + k * kPanelColumns + i % 2 * 4), sums[i]);
      });
    }
    unroll<2 * kStreams>([&](auto i) TP_INLINE {
      storeVec(out + items[i / 2] * kPanelColumns + i % 2 * 4, sums[i]);
    });
  });
}

}  // namespace

void dotEach(const float* row, const float* vectors, ptrdiff_t stride, size_t count, size_t width,
             float* out) {
  inStreams(count, [&](const auto& items) TP_INLINE {
    std::array<const float*, kStreams> from{};
    unroll<kStreams>(
        [&](auto i) TP_INLINE { from[i] = vectors + static_cast<ptrdiff_t>(items[i]) * stride; });
    Sums<kStreams> chains{};
    size_t k = 0;
#pragma clang loop unroll(disable)
    for (; k + 8 <= width; k += 8) {
      unroll<2 * kStreams>([&](auto i) TP_INLINE {
        chains[i] = multiplyAdd(loadVec(row + k + i % 2 * 4), loadVec(from[i / 2] + k + i % 2 * 4),
                                chains[i]);
      });
    }
    std::array<Vec, kStreams> sums{};
    unroll<kStreams>([&](auto i) TP_INLINE { sums[i] = kAdd(chains[2 * i], chains[2 * i + 1]); });
    sums = transposeTile(sums);
    Vec all = kAdd(kAdd(sums[0], sums[1]), kAdd(sums[2], sums[3]));
#pragma clang loop unroll(disable)
    for (; k < width; ++k)
      all = multiplyAdd(wasm_v128_load32_splat(row + k),
                        gatherWords([&](auto i) TP_INLINE { return from[i] + k; }), all);
    unroll<kStreams>([&](auto i) TP_INLINE { out[items[i]] = lanesOf<float>(all)[i]; });
  });
}

void addWeighted(const float* weights, const float* vectors, ptrdiff_t stride, size_t count,
                 size_t width, float* out) {
  // A block of vectors stays in cache until all of its columns have been read.
  constexpr size_t kBlock = 16;
  for (size_t first = 0; first == 0 || first < count; first += kBlock) {
    const size_t end = std::min(count, first + kBlock);
    for (size_t column = 0; column < width; column += 16) {
      std::array<Vec, 4> sums{};
      if (first > 0) unroll<4>([&](auto i) TP_INLINE { sums[i] = loadVec(out + column + 4 * i); });
#pragma clang loop unroll(disable)
      for (size_t k = first; k < end; ++k) {
        const Vec weight = wasm_v128_load32_splat(weights + k);
        const float* const values = vectors + static_cast<ptrdiff_t>(k) * stride + column;
        unroll<4>([&](auto i) TP_INLINE {
          sums[i] = multiplyAdd(weight, loadVec(values + 4 * i), sums[i]);
        });
      }
      unroll<4>([&](auto i) TP_INLINE {
        if (column + 4 * i < width)
          storeSome(out + column + 4 * i, sums[i], width - column - 4 * i);
      });
    }
  }
}

void multiplyRow(const float* row, const Panels& panels, const Output& out) {
  const size_t depth = panels.depth();
  const RightMatrix* const unpacked = panels.unpacked();
  const Storage sums(panels.count() * kPanelColumns * sizeof(float));
  // A load from memory takes as long as several multiply-adds.
  parallelRanges(panels.count(), 4.0 * kPanelColumns * depth, [&](size_t from, size_t to) {
    const size_t first = from * kPanelColumns;
    const size_t count = std::min(panels.columns(), to * kPanelColumns) - first;
    float* const own = reinterpret_cast<float*>(sums.data()) + first;
    if (unpacked == nullptr) {
      multiplyPanels(row, panels, from, to - from, own);
    } else if (const float* const values = reinterpret_cast<const float*>(unpacked->values) +
                                           static_cast<ptrdiff_t>(first) * unpacked->columnStride;
               unpacked->depthStride == 1) {
      dotEach(row, values, unpacked->columnStride, count, depth, own);
    } else {
      addWeighted(row, values, unpacked->depthStride, depth, count, own);
    }
    for (size_t column = 0; column < count; column += kPanelColumns)
      PanelWriter(out.from(0, first + column), count - column)
          .write(0, loadVec(own + column), loadVec(own + column + 4));
    out.from(0, first).finish(1, count);
  });
}

}  // namespace tensorpress
