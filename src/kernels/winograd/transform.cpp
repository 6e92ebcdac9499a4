// The common sizes are unrolled from the generator's matrices, so zeros cost nothing and ones no
// multiplication. Points come as ±p, whose two rows share an even and an odd part.
#include "kernels/winograd/transform.h"

#include "kernels/relaxed.h"

namespace tensorpress::winograd {
namespace {

template <size_t Unit, size_t Kernel>
constexpr Matrices kMatrices = generate(Unit, Kernel, kAccuratePoints, true);

// The sum of factor(i) × terms[i], for a `factor` that is known at compile time.
template <size_t N, class Factor>
TP_INLINE inline Vec dot(const std::array<Vec, N>& terms, Factor) {
  Vec sum{};
  bool started = false;
  // Ones go first, so that the others have something to be fused into.
  unroll<2 * N>([&](auto step) TP_INLINE {
    constexpr size_t i = step % N;
    constexpr auto factor = static_cast<float>(Factor{}(i));
    if constexpr (factor != 0 && (factor == 1) == (step < N)) {
      if constexpr (factor == 1) {
        sum = started ? wasm_f32x4_add(sum, terms[i]) : terms[i];
      } else if (!started) {
        sum = wasm_f32x4_mul(terms[i], wasm_f32x4_splat(factor));
      } else {
        sum = factor == -1 ? wasm_f32x4_sub(sum, terms[i])
                           : multiplyAdd(terms[i], wasm_f32x4_splat(factor), sum);
      }
      started = true;
    }
  });
  return sum;
}

template <size_t N>
TP_INLINE inline std::array<Vec, N> loadRows(Rows<const float> in, size_t at) {
  std::array<Vec, N> rows{};
  unroll<N>([&](auto i) TP_INLINE { rows[i] = loadVec(in.first + at + i * in.stride); });
  return rows;
}

// Row `Row` of Bᵀ, which does not depend on the unit; only the powers with these parities.
template <size_t Alpha, size_t Row, bool Even, bool Odd>
struct InputFactor {
  constexpr double operator()(size_t i) const {
    return (i % 2 == 0 ? Even : Odd) ? kMatrices<2, Alpha - 1>.b[i][Row] : 0;
  }
};

template <size_t Alpha>
void compiledInput(const Matrices&, Rows<const float> in, Rows<float> out, size_t count) {
  for (size_t at = 0; at < count; at += 4) {
    const auto rows = loadRows<Alpha>(in, at);
    const auto put = [&](size_t row, Vec value)
                         TP_INLINE { storeVec(out.first + at + row * out.stride, value); };
    put(0, dot(rows, InputFactor<Alpha, 0, true, true>{}));
    put(Alpha - 1, dot(rows, InputFactor<Alpha, Alpha - 1, true, true>{}));
    unroll<Alpha / 2 - 1>([&](auto pair) TP_INLINE {
      constexpr size_t kRow = 2 * pair + 1;
      const Vec even = dot(rows, InputFactor<Alpha, kRow, true, false>{});
      const Vec odd = dot(rows, InputFactor<Alpha, kRow, false, true>{});
      put(kRow, wasm_f32x4_add(even, odd));
      put(kRow + 1, wasm_f32x4_sub(even, odd));
    });
  }
}

// Row `Row` of Aᵀ, for terms in which each pair has become its sum and its difference.
template <size_t Unit, size_t Kernel, size_t Row>
struct OutputFactor {
  constexpr double operator()(size_t i) const {
    const Matrices& m = kMatrices<Unit, Kernel>;
    if (i == 0 || i == m.alpha - 1) return m.a[i][Row];
    return i % 2 == 1 ? (m.a[i][Row] + m.a[i + 1][Row]) / 2 : (m.a[i - 1][Row] - m.a[i][Row]) / 2;
  }
};

template <size_t Unit, size_t Kernel>
void compiledOutput(const Matrices&, Rows<const float> in, Rows<float> out, size_t count) {
  constexpr size_t kAlpha = Unit + Kernel - 1;
  for (size_t at = 0; at < count; at += 4) {
    auto terms = loadRows<kAlpha>(in, at);
    unroll<kAlpha / 2 - 1>([&](auto pair) TP_INLINE {
      const Vec plus = terms[2 * pair + 1];
      const Vec minus = terms[2 * pair + 2];
      terms[2 * pair + 1] = wasm_f32x4_add(plus, minus);
      terms[2 * pair + 2] = wasm_f32x4_sub(plus, minus);
    });
    unroll<Unit>([&](auto row) TP_INLINE {
      storeVec(out.first + at + row * out.stride, dot(terms, OutputFactor<Unit, Kernel, row>{}));
    });
  }
}

template <bool Output>
void anySize(const Matrices& m, Rows<const float> in, Rows<float> out, size_t count) {
  for (size_t row = 0; row < (Output ? m.unit : m.alpha); ++row) {
    for (size_t at = 0; at < count; at += 4) {
      Vec sum = wasm_f32x4_splat(0);
      for (size_t i = 0; i < m.alpha; ++i) {
        const Vec factor = wasm_f32x4_splat(static_cast<float>((Output ? m.a : m.b)[i][row]));
        sum = multiplyAdd(loadVec(in.first + at + i * in.stride), factor, sum);
      }
      storeVec(out.first + at + row * out.stride, sum);
    }
  }
}

}  // namespace

Axis::Axis(size_t unit, size_t kernel)
    : matrices(generate(unit, kernel, kAccuratePoints, true)),
      input_(anySize<false>),
      output_(anySize<true>) {
  unroll<9>([&](auto i) {
    constexpr size_t kUnit = 2 + 2 * (i / 3);
    constexpr size_t kKernel = 3 + 2 * (i % 3);
    if constexpr (isCompiled(kUnit, kKernel)) {
      if (unit != kUnit || kernel != kKernel) return;
      input_ = compiledInput<kUnit + kKernel - 1>;
      output_ = compiledOutput<kUnit, kKernel>;
    }
  });
}

}  // namespace tensorpress::winograd
