// argmax and top-k. A long axis is fed in several batches, so that each stays in cache.
#pragma once

#include "base/memory.h"
#include "tensor/dtype.h"

namespace tensorpress {

// Values of shape [outer, count, inner]: positions `first` onward of an axis of length `total`.
struct AxisBatch {
  DType type;
  const void* values;
  size_t outer;
  size_t count;
  size_t inner;
  size_t first;
  size_t total;
  bool smallest;
};

// The scratch bytes that each place of a result needs from batch to batch.
constexpr size_t kSelectionStateBytes = 16;

// After the last batch, `indices` is [outer, inner]. The first of equals wins, and NaN never does.
void argmaxBatch(const AxisBatch& batch, void* state, int32_t* indices);

// After the last batch, `indices` is [outer, inner, k]: best first, equals by index, NaN last.
void topkBatch(const AxisBatch& batch, size_t k, void* state, int32_t* indices);

// Caffe's output from the top `k` of each slice: `places` indices, then as many values if asked.
// Values below `threshold`, NaN and -infinity leave zeros.
void writeCaffeRows(std::span<const float> values, const int32_t* indices, size_t k, size_t places,
                    bool withValues, float threshold, float* out);

}  // namespace tensorpress
