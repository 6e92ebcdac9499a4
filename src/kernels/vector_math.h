// Functions of four floats at a time. Each class holds its constants, so make it before the loop:
// V8 would build a literal vector anew in each turn.
#pragma once

#include <limits>

#include "kernels/relaxed.h"

namespace tensorpress {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TP_INLINE inline Vec constant(float value) { return hidden(wasm_f32x4_splat(value)); }

// Stores the first `count` lanes, or all four.
TP_INLINE inline void storeSome(float* to, Vec value, size_t count) {
  if (count >= 4) [[likely]]
    return storeVec(to, value);
  wasm_v128_store32_lane(to, value, 0);
  if (count > 1) wasm_v128_store32_lane(to + 1, value, 1);
  if (count > 2) wasm_v128_store32_lane(to + 2, value, 2);
}

// The first `count` lanes of `value`, and `filler` in the others.
TP_INLINE inline Vec firstLanes(Vec value, size_t count, Vec filler) {
  const Vec isKept =
      wasm_i32x4_gt(wasm_i32x4_splat(static_cast<int32_t>(count)), wasm_i32x4_make(0, 1, 2, 3));
  return wasm_v128_bitselect(value, filler, isKept);
}

template <class Combine>
TP_INLINE inline float acrossLanes(Vec x, Combine combine) {
  x = combine(x, wasm_i32x4_shuffle(x, x, 2, 3, 0, 1));
  return wasm_f32x4_extract_lane(combine(x, wasm_i32x4_shuffle(x, x, 1, 0, 3, 2)), 0);
}

constexpr auto kAdd = [](Vec a, Vec b) TP_INLINE { return wasm_f32x4_add(a, b); };
// These two pass over a NaN in `b`.
constexpr auto kLarger = [](Vec a, Vec b) TP_INLINE { return wasm_f32x4_pmax(a, b); };
constexpr auto kSmaller = [](Vec a, Vec b) TP_INLINE { return wasm_f32x4_pmin(a, b); };

// Lets NaN through.
TP_INLINE inline Vec clamped(Vec x, Vec least, Vec most) {
  return wasm_f32x4_pmin(wasm_f32x4_pmax(x, least), most);
}

// Adding it rounds a float below 2^22 to the nearest even integer, which is then its low bits.
constexpr float kRounder = 0x1.8p23F;

// The coefficients come lowest power first. Those below are minimax or least-squares fits.
template <size_t N>
class Polynomial {
 public:
  TP_INLINE explicit Polynomial(const std::array<float, N>& coefficients) {
    unroll<N>([&](auto i) TP_INLINE { coefficients_[i] = constant(coefficients[i]); });
  }
  TP_INLINE Vec operator()(Vec x) const {
    Vec sum = coefficients_[N - 1];
    unroll<N - 1>([&](auto i) TP_INLINE { sum = multiplyAdd(sum, x, coefficients_[N - 2 - i]); });
    return sum;
  }

 private:
  std::array<Vec, N> coefficients_;
};

// e^x for x up to 88, within 2e-7. Below -87.7 it gives 0.
class BoundedExp {
 public:
  TP_INLINE Vec operator()(Vec x) const {
    x = wasm_f32x4_pmax(x, lowest_);
    // x = n ln 2 + rest. The rounder includes the exponent's bias, so a shift gives 2^n.
    const Vec biased = multiplyAdd(x, log2OfE_, rounder_);
    const Vec n = wasm_f32x4_sub(biased, rounder_);
    const Vec rest = multiplyAdd(n, minusLn2Low_, multiplyAdd(n, minusLn2High_, x));
    return wasm_f32x4_mul(series_(rest), wasm_i32x4_shl(biased, 23));
  }

 private:
  Vec lowest_ = constant(-88);
  Vec log2OfE_ = constant(1.44269504F);
  Vec rounder_ = constant(kRounder + 127);
  Vec minusLn2High_ = constant(-0.693359375F);
  Vec minusLn2Low_ = constant(2.12194440e-4F);
  Polynomial<6> series_{
      {1, 0.999999531F, 0.499991402F, 0.166681153F, 0.0418988476F, 0.00826152664F}};
};

// x P(x²) / Q(x²), for an odd function that is ±1 beyond `edge`.
template <size_t N>
class OddRational {
 public:
  TP_INLINE OddRational(float edge, const std::array<float, N>& p, const std::array<float, N>& q)
      : least_(constant(-edge)), most_(constant(edge)), p_(p), q_(q) {}
  TP_INLINE Vec operator()(Vec x) const {
    x = clamped(x, least_, most_);
    const Vec square = wasm_f32x4_mul(x, x);
    return clamped(wasm_f32x4_div(wasm_f32x4_mul(x, p_(square)), q_(square)), minusOne_, one_);
  }

 private:
  Vec least_, most_;
  Vec minusOne_ = constant(-1), one_ = constant(1);
  Polynomial<N> p_, q_;
};

TP_INLINE inline OddRational<6> makeErf() {
  return {
      3.9F,
      {1.12837915F, 0.189667948F, 0.0526682333F, 0.00373839506F, 0.000285063436F, 2.06646628e-06F},
      {1, 0.501421624F, 0.113819425F, 0.0149143747F, 0.00115738832F, 3.82700134e-05F}};
}

TP_INLINE inline OddRational<5> makeTanh() {
  return {9,
          {1, 0.133810242F, 0.00349558644F, 2.06090566e-05F, 1.33546294e-08F},
          {1, 0.467143398F, 0.0258769756F, 0.000328563215F, 7.77654442e-07F}};
}

}  // namespace tensorpress
