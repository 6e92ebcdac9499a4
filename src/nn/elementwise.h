#pragma once

#include "nn/conv.h"

namespace tensorpress {

// `b` repeats as often as it takes to cover `a`.
void add(std::span<const float> a, std::span<const float> b, Activation activation, float* out);

// Along the middle axis of [outer, length, inner].
void softmax(const float* in, size_t outer, size_t length, size_t inner, float* out);

}  // namespace tensorpress
