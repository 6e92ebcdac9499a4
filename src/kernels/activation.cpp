#include "kernels/activation.h"

#include <cmath>

#include "kernels/vector_math.h"

namespace tensorpress {
namespace {

struct Rows {
  const float* in;
  float* out;
  size_t columns, rows, stride;
  float gain, offset;
};

// Each function gets a wasm function of its own, which V8 then optimizes sooner.
template <class Make>
__attribute__((noinline)) void mapRows(Rows all, Make make) {
  const auto function = make();
  const Vec gain = wasm_f32x4_splat(all.gain);
  const Vec offset = wasm_f32x4_splat(all.offset);
  for (size_t row = 0; row < all.rows; ++row, all.in += all.stride, all.out += all.stride) {
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < all.columns; i += 4)
      storeSome(all.out + i, multiplyAdd(function(loadVec(all.in + i)), gain, offset),
                all.columns - i);
  }
}

template <class Plain>
void mapPlainly(const Rows& rows, Plain function) {
  mapRows(rows, [&]() TP_INLINE { return function; });
}

// numerator / (1 + e^exponent)
struct Logistic {
  BoundedExp exp;
  Vec one = constant(1), most = constant(88);

  TP_INLINE Vec operator()(Vec numerator, Vec exponent) const {
    return wasm_f32x4_div(numerator, wasm_f32x4_add(one, exp(wasm_f32x4_pmin(exponent, most))));
  }
};

// The library's function takes over for lanes whose size is beyond `reach`.
TP_INLINE inline Vec orExactly(Vec quick, Vec x, Vec reach, double (*exact)(double)) {
  if (!wasm_v128_any_true(wasm_f32x4_gt(wasm_f32x4_abs(x), reach))) [[likely]]
    return quick;
  auto lanes = lanesOf<float>(x);
#pragma clang loop unroll(disable)
  for (float& lane : lanes) lane = static_cast<float>(exact(lane));
  return loadVec(lanes.data());
}

// x = n π + rest, and sin x = ±sin rest. The cosine is the sine half a turn on.
auto makeSine(bool isCosine) {
  return
      [exact =
           isCosine ? +[](double x) { return std::cos(x); } : +[](double x) { return std::sin(x); },
       shift = constant(isCosine ? 0.5F : 0), overPi = constant(0.318309886F),
       rounder = constant(kRounder), reach = constant(8192),
       minusPi =
           std::array{constant(-3.140625F), constant(-9.67502594e-4F), constant(-1.50995799e-7F)},
       series = Polynomial<5>({1, -0.1666666F, 0.00833307555F, -0.000198101592F, 2.60675322e-06F})](
          Vec x) TP_INLINE {
        const Vec rounded = wasm_f32x4_add(multiplyAdd(x, overPi, shift), rounder);
        const Vec n = wasm_f32x4_sub(wasm_f32x4_sub(rounded, rounder), shift);
        Vec rest = x;
        unroll<3>([&](auto i) TP_INLINE { rest = multiplyAdd(n, minusPi[i], rest); });
        const Vec sine = wasm_f32x4_mul(rest, series(wasm_f32x4_mul(rest, rest)));
        return orExactly(wasm_v128_xor(sine, wasm_i32x4_shl(rounded, 31)), x, reach, exact);
      };
}

}  // namespace

Activation relu() { return {Function::Clip, 0, kInfinity}; }

void activate(const Activation& activation, const float* in, float* out, size_t columns,
              size_t rows, size_t stride) {
  if (stride == columns) columns *= std::exchange(rows, 1);
  const Rows all{in, out, columns, rows, stride, activation.gain, activation.offset};
  const Vec alpha = wasm_f32x4_splat(activation.alpha);
  const Vec beta = wasm_f32x4_splat(activation.beta);
  const auto hardSigmoid = [=, zero = constant(0), one = constant(1)](Vec x) TP_INLINE {
    return clamped(multiplyAdd(x, alpha, beta), zero, one);
  };
  switch (activation.function) {
    case Function::Identity: return mapPlainly(all, [](Vec x) TP_INLINE { return x; });
    case Function::Clip:
      return mapPlainly(all, [=](Vec x) TP_INLINE { return clamped(x, alpha, beta); });
    case Function::LeakyRelu:
      return mapPlainly(all, [=](Vec x) TP_INLINE {
        return wasm_v128_bitselect(wasm_f32x4_mul(x, alpha), x, wasm_i32x4_shr(x, 31));
      });
    case Function::HardSigmoid: return mapPlainly(all, hardSigmoid);
    case Function::HardSwish:
      return mapPlainly(all, [=](Vec x) TP_INLINE { return wasm_f32x4_mul(x, hardSigmoid(x)); });
    case Function::Sigmoid:
      return mapRows(all, [] {
        return [logistic = Logistic()](Vec x)
                   TP_INLINE { return logistic(logistic.one, wasm_f32x4_neg(x)); };
      });
    case Function::Swish:
      return mapRows(all, [=] {
        return [logistic = Logistic(), slope = wasm_f32x4_neg(alpha)](Vec x)
                   TP_INLINE { return logistic(x, wasm_f32x4_mul(x, slope)); };
      });
    case Function::Tanh: return mapRows(all, [] { return makeTanh(); });
    case Function::Gelu:
      return mapRows(all, [] {
        return [erf = makeErf(), half = constant(0.5F), root = constant(0.707106781F)](Vec x)
                   TP_INLINE {
                     const Vec halved = wasm_f32x4_mul(x, half);
                     return multiplyAdd(halved, erf(wasm_f32x4_mul(x, root)), halved);
                   };
      });
    case Function::GeluByTanh:
      // (1 + tanh u) / 2 is the sigmoid of 2u.
      return mapRows(all, [] {
        return
            [logistic = Logistic(), slope = Polynomial<2>({-1.59576912F, -0.0713548163F})](Vec x)
                TP_INLINE { return logistic(x, wasm_f32x4_mul(x, slope(wasm_f32x4_mul(x, x)))); };
      });
    case Function::Erf: return mapRows(all, [] { return makeErf(); });
    case Function::Exp:
      return mapRows(all, [] {
        return [exp = BoundedExp(), reach = constant(87)](Vec x) TP_INLINE {
          return orExactly(exp(x), x, reach, [](double lane) { return std::exp(lane); });
        };
      });
    case Function::Sqrt: return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_sqrt(x); });
    case Function::Square:
      return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_mul(x, x); });
    case Function::Reciprocal:
      return mapPlainly(all,
                        [one = constant(1)](Vec x) TP_INLINE { return wasm_f32x4_div(one, x); });
    case Function::Abs: return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_abs(x); });
    case Function::Floor:
      return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_floor(x); });
    case Function::Ceil: return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_ceil(x); });
    case Function::Round:
      return mapPlainly(all, [](Vec x) TP_INLINE { return wasm_f32x4_nearest(x); });
    case Function::Sin:
    case Function::Cos:
      return mapRows(all, [&] { return makeSine(activation.function == Function::Cos); });
  }
}

}  // namespace tensorpress
