// Sums, extremes, softmax and normalization of float32 values.
#pragma once

#include "kernels/elementwise.h"

namespace tensorpress {

// Along the middle axis of a contiguous [outer, length, inner], by Add, Max or Min. `length` is 1
// or more, and a NaN wins.
void reduceMiddle(Arithmetic arithmetic, const float* in, size_t outer, size_t length, size_t inner,
                  float* out);

// The lowest and the highest value. NaN is passed over, and 0 is always within.
struct Range {
  float lowest = 0;
  float highest = 0;
};
// `factors` multiply the values first, if there are any.
Range rangeOf(const float* values, size_t count, const float* factors = nullptr);

// Of the values times a positive `scale`. Returns false, and leaves NaN, for a row that is all
// -infinity.
bool softmaxRow(const float* in, float* out, size_t count, float scale = 1);
Tensor softmax(Tensor x, int64_t axis);

struct Normalization {
  float epsilon;
  bool subtractsMean;  // Without, it is RMS normalization.
  // Each may be absent, or is broadcast to the result.
  Tensor scale, bias;
};
Tensor normalizeLastAxis(Tensor x, const Normalization& normalization);

}  // namespace tensorpress
