#include "kernels/reduce.h"

#include <cmath>

#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// For each value, in multiply-adds of a matrix product.
constexpr double kWorkOfAPass = 4;
constexpr double kWorkOfSoftmax = 20;

// Combines `valueAt(i)` for each vector of a row. Four chains hide the latency of `combine`.
template <class Value, class Combine>
TP_INLINE inline float foldRow(size_t count, float neutral, Value valueAt, Combine combine) {
  const Vec filler = wasm_f32x4_splat(neutral);
  std::array<Vec, 4> chains{filler, filler, filler, filler};
  size_t i = 0;
#pragma clang loop unroll(disable)
  for (; i + 16 <= count; i += 16)
    unroll<4>([&](auto c) TP_INLINE { chains[c] = combine(chains[c], valueAt(i + 4 * c)); });
  Vec all = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
#pragma clang loop unroll(disable)
  for (; i < count; i += 4) all = combine(all, firstLanes(valueAt(i), count - i, filler));
  return acrossLanes(all, combine);
}

TP_INLINE inline auto valuesAt(const float* row) {
  return [row](size_t i) TP_INLINE { return loadVec(row + i); };
}

// A long sum goes by halves, which keeps its rounding error from growing with its length.
float sumOf(const float* row, size_t count) {
  constexpr size_t kLongestRun = 8192;
  if (count <= kLongestRun) return foldRow(count, 0, valuesAt(row), kAdd);
  return sumOf(row, count / 2) + sumOf(row + count / 2, count - count / 2);
}

template <class Combine>
void foldColumns(const float* in, size_t length, size_t inner, float* out, Combine combine) {
  // Each block of rows is combined apart, for the same reason, and stays in cache.
  constexpr size_t kRows = 64;
  for (size_t first = 0; first < length; first += kRows) {
    const size_t rows = std::min(kRows, length - first);
    for (size_t column = 0; column < inner; column += 4) {
      const float* value = in + first * inner + column;
      Vec all = loadVec(value);
#pragma clang loop unroll(disable)
      for (size_t row = 1; row < rows; ++row) all = combine(all, loadVec(value += inner));
      storeSome(out + column, first > 0 ? combine(all, loadVec(out + column)) : all,
                inner - column);
    }
  }
}

void normalizeRow(const float* in, float* out, size_t count, const Normalization& how,
                  const float* scale, const float* bias) {
  const auto length = static_cast<float>(count);
  const Vec mean = wasm_f32x4_splat(how.subtractsMean ? sumOf(in, count) / length : 0);
  const auto centred = [&](size_t i) TP_INLINE { return wasm_f32x4_sub(loadVec(in + i), mean); };
  const float squares = foldRow(
      count, 0, [&](size_t i) TP_INLINE { return wasm_f32x4_mul(centred(i), centred(i)); }, kAdd);
  const Vec factor = wasm_f32x4_splat(1 / std::sqrt(squares / length + how.epsilon));
#pragma clang loop unroll(disable)
  for (size_t i = 0; i < count; i += 4) {
    Vec value = wasm_f32x4_mul(centred(i), factor);
    if (scale != nullptr) value = wasm_f32x4_mul(value, loadVec(scale + i));
    if (bias != nullptr) value = wasm_f32x4_add(value, loadVec(bias + i));
    storeSome(out + i, value, count - i);
  }
}

// Runs `kernel(in, out, length)` on each row along the last axis.
Tensor mapRows(Tensor x, double work, FunctionRef<void(const float*, float*, size_t)> kernel) {
  x = x.floats().contiguous();
  Tensor out = x.isReusable() ? x : Tensor(DType::Float32, x.shape());
  const auto length = static_cast<size_t>(x.size(-1));
  if (x.count() == 0) return out;
  parallelRanges(x.count() / length, work * static_cast<double>(length),
                 [&](size_t from, size_t to) {
                   for (size_t row = from; row < to; ++row)
                     kernel(x.data() + row * length, out.data() + row * length, length);
                 });
  return out;
}

}  // namespace

void reduceMiddle(Arithmetic arithmetic, const float* in, size_t outer, size_t length, size_t inner,
                  float* out) {
  // The smallest is found as the largest, with all signs flipped.
  const Vec flip = wasm_f32x4_splat(arithmetic == Arithmetic::Min ? -0.F : 0.F);
  const auto extreme = [flip](Vec a, Vec b) TP_INLINE {
    const Vec wins = wasm_f32x4_gt(wasm_v128_xor(b, flip), wasm_v128_xor(a, flip));
    return wasm_v128_bitselect(b, a, wasm_v128_or(wins, wasm_f32x4_ne(b, b)));
  };
  const bool isSum = arithmetic == Arithmetic::Add;
  parallelRanges(
      outer, kWorkOfAPass * static_cast<double>(length * inner), [&](size_t from, size_t to) {
        for (size_t slice = from; slice < to; ++slice) {
          const float* const values = in + slice * length * inner;
          if (inner == 1) {
            out[slice] =
                isSum ? sumOf(values, length) : foldRow(length, *values, valuesAt(values), extreme);
          } else if (isSum) {
            foldColumns(values, length, inner, out + slice * inner, kAdd);
          } else {
            foldColumns(values, length, inner, out + slice * inner, extreme);
          }
        }
      });
}

Range rangeOf(const float* values, size_t count, const float* factors) {
  const Vec zero = wasm_f32x4_splat(0);
  std::array<Vec, 2> lowest{zero, zero};
  std::array<Vec, 2> highest{zero, zero};
  const auto valueAt = [&](size_t i) TP_INLINE {
    return factors != nullptr ? wasm_f32x4_mul(loadVec(values + i), loadVec(factors + i))
                              : loadVec(values + i);
  };
  const auto include = [&](size_t chain, Vec value) TP_INLINE {
    lowest[chain] = kSmaller(lowest[chain], value);
    highest[chain] = kLarger(highest[chain], value);
  };
  size_t i = 0;
#pragma clang loop unroll(disable)
  for (; i + 8 <= count; i += 8)
    unroll<2>([&](auto c) TP_INLINE { include(c, valueAt(i + 4 * c)); });
#pragma clang loop unroll(disable)
  for (; i < count; i += 4) include(0, firstLanes(valueAt(i), count - i, zero));
  return {acrossLanes(kSmaller(lowest[0], lowest[1]), kSmaller),
          acrossLanes(kLarger(highest[0], highest[1]), kLarger)};
}

bool softmaxRow(const float* in, float* out, size_t count, float scale) {
  const float highest = foldRow(count, -kInfinity, valuesAt(in), kLarger);
  const Vec shift = wasm_f32x4_splat(highest);
  const Vec factor = wasm_f32x4_splat(scale);
  const BoundedExp exp;
  const auto powerAt = [&](size_t i) TP_INLINE {
    return exp(wasm_f32x4_mul(wasm_f32x4_sub(loadVec(in + i), shift), factor));
  };
  Vec sum = wasm_f32x4_splat(0);
  size_t i = 0;
#pragma clang loop unroll(disable)
  for (; i + 4 <= count; i += 4) {
    const Vec power = powerAt(i);
    storeVec(out + i, power);
    sum = wasm_f32x4_add(sum, power);
  }
  if (i < count) {
    const Vec power = powerAt(i);
    storeSome(out + i, power, count - i);
    sum = wasm_f32x4_add(sum, firstLanes(power, count - i, wasm_f32x4_splat(0)));
  }
  const float total = acrossLanes(sum, kAdd);
  activate({.gain = 1 / total}, out, out, count);
  return highest != -kInfinity;
}

Tensor softmax(Tensor x, int64_t axis) {
  x = x.moved(axis, -1);
  return mapRows(std::move(x), kWorkOfSoftmax,
                 [](const float* in, float* out, size_t length) { softmaxRow(in, out, length); })
      .moved(-1, axis);
}

Tensor normalizeLastAxis(Tensor x, const Normalization& normalization) {
  const auto rowOf = [&](const Tensor& given) {
    return given && given.shape() == Shape{x.size(-1)} ? given.floats().contiguous() : Tensor();
  };
  const Tensor scale = rowOf(normalization.scale);
  const Tensor bias = normalization.scale && !scale ? Tensor() : rowOf(normalization.bias);
  x = mapRows(std::move(x), 3 * kWorkOfAPass, [&](const float* in, float* out, size_t length) {
    normalizeRow(in, out, length, normalization, scale.data(), bias.data());
  });
  if (normalization.scale && !scale) x = std::move(x) * normalization.scale;
  if (normalization.bias && !bias) x = std::move(x) + normalization.bias;
  return x;
}

}  // namespace tensorpress
