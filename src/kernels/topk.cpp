// A heap keeps the best k so far, the worst on top. Once it has warmed up, almost every block of a
// slice fails one SIMD comparison with that worst.
#include <limits>

#include "kernels/ordering.h"

namespace tensorpress {
namespace {

template <class T>
struct Candidate {
  T value;
  int32_t index;

  // Whether this one ranks first.
  bool operator<(const Candidate& other) const {
    return Ordered<T>::beats(value, other.value) ||
           (!Ordered<T>::beats(other.value, value) && index < other.index);
  }
};

template <class T>
void replaceWorst(std::span<Candidate<T>> heap, Candidate<T> fresh) {
  size_t hole = 0;
  for (size_t child = 1; child < heap.size(); child = 2 * hole + 1) {
    if (child + 1 < heap.size() && heap[child] < heap[child + 1]) ++child;
    if (!(fresh < heap[child])) break;
    heap[std::exchange(hole, child)] = heap[child];
  }
  heap[hole] = fresh;
}

template <class T>
void feed(Ordered<T> slice, const AxisBatch& batch, std::span<Candidate<T>> heap) {
  using Order = Ordered<T>;
  constexpr size_t kBlock = 16;
  const auto candidate = [&](size_t i) {
    return Candidate<T>{slice[i * batch.inner], static_cast<int32_t>(batch.first + i)};
  };
  size_t at = 0;
  for (; at < batch.count && batch.first + at < heap.size(); ++at) {
    heap[batch.first + at] = candidate(at);
    std::push_heap(heap.begin(), heap.begin() + batch.first + at + 1);
  }
  while (at < batch.count) {
    if (batch.inner == 1 && !std::isnan(heap[0].value)) {
      const Vec worst = Order::splat(heap[0].value);
      while (
          at + kBlock <= batch.count &&
          !wasm_v128_any_true(Order::beats(slice.template largestOf<kBlock>(at, worst), worst))) {
        at += kBlock;
      }
    }
    for (const size_t end = std::min(batch.count, at + kBlock); at < end; ++at) {
      if (Order::beats(candidate(at).value, heap[0].value)) replaceWorst(heap, candidate(at));
    }
  }
}

}  // namespace

void topkBatch(const AxisBatch& batch, size_t k, void* state, int32_t* indices) {
  withOrdering(batch, [&]<class T>(Ordered<T> values) {
    static_assert(sizeof(Candidate<T>) <= kSelectionStateBytes);
    for (size_t slice = 0; slice < batch.outer * batch.inner; ++slice) {
      const std::span heap(static_cast<Candidate<T>*>(state) + slice * k, k);
      feed(values + (slice / batch.inner * batch.count * batch.inner + slice % batch.inner), batch,
           heap);
      if (batch.first + batch.count < batch.total) continue;
      for (size_t rank = k; rank-- > 0;) {
        indices[slice * k + rank] = heap[0].index;
        replaceWorst(heap.first(std::max<size_t>(rank, 1)), heap[rank]);
      }
    }
  });
}

void writeCaffeRows(std::span<const float> values, const int32_t* indices, size_t k, size_t places,
                    bool withValues, float threshold, float* out) {
  const size_t width = withValues ? 2 * places : places;
  const float least = std::max(threshold, std::numeric_limits<float>::lowest());
  for (size_t start = 0; start < values.size(); start += k, out += width) {
    std::fill_n(out, width, 0.F);
    for (size_t rank = 0; rank < k && values[start + rank] >= least; ++rank) {
      out[rank] = static_cast<float>(indices[start + rank]);
      if (withValues) out[places + rank] = values[start + rank];
    }
  }
}

}  // namespace tensorpress
