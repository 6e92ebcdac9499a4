#include "kernels/ordering.h"

namespace tensorpress {
namespace {

template <class T>
void scanOneByOne(Ordered<T> values, size_t from, size_t to, size_t stride, size_t first, T& best,
                  int32_t& index) {
  T leader = best;
  size_t position = index;
#pragma clang loop unroll(disable)
  for (size_t i = from; i < to; ++i) {
    const T value = values[i * stride];
    const bool wins = Ordered<T>::beats(value, leader);
    leader = wins ? value : leader;
    position = wins ? first + i : position;
  }
  best = leader;
  index = static_cast<int32_t>(position);
}

// Finds the best block with no indices in the loop, and then looks into that one alone.
template <class T>
void scanRow(Ordered<T> row, size_t count, size_t first, T& best, int32_t& index) {
  using Order = Ordered<T>;
  constexpr size_t kBlock = 128;
  size_t at = 0;
  for (; at < count && std::isnan(best); ++at) scanOneByOne(row, at, at + 1, 1, first, best, index);
  Vec leader = Order::splat(best);
  size_t leadingBlock = count;
  for (; at + kBlock <= count; at += kBlock) {
    const Vec largest = row.template largestOf<kBlock>(at, leader);
    if (!wasm_v128_any_true(Order::beats(largest, leader))) continue;
    leader = Order::splat(std::ranges::max(lanesOf<T>(largest)));
    leadingBlock = at;
  }
  scanOneByOne(row, leadingBlock, std::min(count, leadingBlock + kBlock), 1, first, best, index);
  scanOneByOne(row, at, count, 1, first, best, index);
}

// Each lane is a slice of its own, so an inner axis needs no strided loads.
template <class T>
void scanColumns(Ordered<T> values, const AxisBatch& batch, T* best, int32_t* indices) {
  using Order = Ordered<T>;
  using Bits = typename Order::Bits;
  constexpr size_t kVectors = 2;
  constexpr size_t kLanes = Order::kLanes;
  size_t column = 0;
  for (; column + kVectors * kLanes <= batch.inner; column += kVectors * kLanes) {
    std::array<Bits, kVectors * kLanes> wide{};
    std::copy_n(indices + column, wide.size(), wide.data());
    std::array<Vec, kVectors> leaders{};
    std::array<Vec, kVectors> positions{};
    unroll<kVectors>([&](auto v) TP_INLINE {
      leaders[v] = loadVec(best + column + v * kLanes);
      positions[v] = loadVec(&wide[v * kLanes]);
    });
    for (size_t row = 0; row < batch.count; ++row) {
      const Vec position = Order::splat(static_cast<Bits>(batch.first + row));
      unroll<kVectors>([&](auto v) TP_INLINE {
        const Vec value = values.vector(row * batch.inner + column + v * kLanes);
        const Vec wins = Order::beats(value, leaders[v]);
        leaders[v] = wasm_v128_bitselect(value, leaders[v], wins);
        positions[v] = wasm_i32x4_max(positions[v], wasm_v128_and(position, wins));
      });
    }
    unroll<kVectors>([&](auto v) TP_INLINE {
      storeVec(best + column + v * kLanes, leaders[v]);
      storeVec(&wide[v * kLanes], positions[v]);
    });
    std::ranges::copy(wide, indices + column);
  }
  for (; column < batch.inner; ++column) {
    scanOneByOne(values + column, 0, batch.count, batch.inner, batch.first, best[column],
                 indices[column]);
  }
}

}  // namespace

void argmaxBatch(const AxisBatch& batch, void* state, int32_t* indices) {
  withOrdering(batch, [&]<class T>(Ordered<T> all) {
    const size_t inner = batch.inner;
    for (size_t outer = 0; outer < batch.outer; ++outer) {
      const Ordered<T> values = all + outer * batch.count * inner;
      T* const best = static_cast<T*>(state) + outer * inner;
      int32_t* const found = indices + outer * inner;
      for (size_t i = 0; batch.first == 0 && i < inner; ++i) {
        best[i] = values[i];
        found[i] = 0;
      }
      if (inner == 1) {
        scanRow(values, batch.count, batch.first, *best, *found);
      } else {
        scanColumns(values, batch, best, found);
      }
    }
  });
}

}  // namespace tensorpress
