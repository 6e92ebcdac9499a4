#include "kernels/interpolate.h"

#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {

Tensor interpolate(const Tensor& x, int axis, int64_t length, std::span<const Sample> samples) {
  const Tensor source = x.floats().dense();
  Tensor result(DType::Float32, x.shape().with(axis, length), source.order());
  if (result.count() == 0) return result;
  const auto inner = static_cast<size_t>(result.stride(axis));
  const auto outputs = static_cast<size_t>(length);
  const size_t taps = samples.size() / outputs;
  const size_t slice = x.size(axis) * inner;
  parallelRanges(result.count() / inner, 4.0 * taps * (inner + 4), [&](size_t from, size_t to) {
    for (size_t line = from; line < to; ++line) {
      const float* const in = source.data() + line / outputs * slice;
      const auto own = samples.subspan(line % outputs * taps, taps);
      for (size_t i = 0; i < inner; i += 4) {
        Vec sum = wasm_f32x4_splat(0);
#pragma clang loop unroll(disable)
        for (const Sample& sample : own)
          sum = multiplyAdd(loadVec(in + sample.position * inner + i),
                            wasm_f32x4_splat(sample.weight), sum);
        storeSome(result.data() + line * inner + i, sum, inner - i);
      }
    }
  });
  return result;
}

}  // namespace tensorpress
