#include "nn/elementwise.h"

#include <cmath>

#include "nn/activation.h"

namespace tensorpress {

void add(std::span<const float> a, std::span<const float> b, Activation activation, float* out) {
  const Clamp clamp(activation);
  for (size_t start = 0; start < a.size(); start += b.size()) {
    size_t i = 0;
    for (; i + 4 <= b.size(); i += 4)
      storeVec(out + start + i, clamp(wasm_f32x4_add(loadVec(&a[start + i]), loadVec(&b[i]))));
    for (; i < b.size(); ++i) out[start + i] = clamp(a[start + i] + b[i]);
  }
}

void softmax(const float* in, size_t outer, size_t length, size_t inner, float* out) {
  for (size_t slice = 0; length > 0 && slice < outer * inner; ++slice) {
    const size_t first = slice / inner * length * inner + slice % inner;
    const size_t end = first + length * inner;
    float largest = in[first];
    for (size_t i = first; i < end; i += inner) largest = std::max(largest, in[i]);
    double total = 0;
    for (size_t i = first; i < end; i += inner) total += out[i] = std::exp(in[i] - largest);
    for (size_t i = first; i < end; i += inner) out[i] = static_cast<float>(out[i] / total);
  }
}

}  // namespace tensorpress
