#include "quantize/viterbi.h"

#include <cmath>

#include "entropy/states.h"
#include "quantize/lanes.h"

namespace tensorpress {
namespace {

// The squared error, in codes, that one bit is worth.
constexpr float kErrorPerBit = 0.42F;
constexpr float kNever = 1e6F;
constexpr size_t kStates = 8;
constexpr size_t kStretch = 256;

// A way into a state is a byte: 8 times the state that it comes from, and in the top two bits the
// remainder of its codes, divided by 4.
constexpr int kRemainderShift = 6;

// The two ways into each state, the one from the lower state first.
constexpr auto kWays = [] {
  std::array<std::array<uint8_t, kVecBytes>, 2> ways{};
  std::array<size_t, kStates> found{};
  for (uint8_t move = 0; move < 2 * kStates; ++move) {
    const uint8_t from = move / 2;
    const uint8_t to = kNextState[move];
    ways[found[to]++][to] = 8 * from | (2 * (move % 2) + oddnessOf(from)) << kRemainderShift;
  }
  return ways;
}();

Vec splat(float value) { return wasm_f32x4_splat(value); }

// What the nearest code to each target costs, for remainders 0, 2, 1 and 3.
void price(const float* targets, const float* oddCosts, std::span<Vec> prices) {
  for (size_t at = 0; at < prices.size(); at += 4) {
    const Vec fours = wasm_f32x4_mul(loadVec(targets + at), splat(0.25F));
    const auto squaredMiss = [=](float remainder) TP_INLINE {
      const Vec place = wasm_f32x4_sub(fours, splat(remainder / 4));
      const Vec miss = wasm_f32x4_mul(wasm_f32x4_sub(place, wasm_f32x4_nearest(place)), splat(4));
      return wasm_f32x4_mul(miss, miss);
    };
    const Vec odd = loadVec(oddCosts + at);
    // A NaN must get the symbol of 0 in either set. It fails the comparison, and loses the minimum.
    const Vec isNumber = wasm_f32x4_eq(fours, fours);
    const auto byTarget = transposeTile(
        {wasm_v128_and(squaredMiss(0), isNumber), wasm_f32x4_pmin(splat(kNever), squaredMiss(2)),
         wasm_v128_and(wasm_f32x4_add(squaredMiss(1), odd), isNumber),
         wasm_f32x4_pmin(splat(kNever), wasm_f32x4_add(squaredMiss(3), odd))});
    unroll<4>([&](auto i) TP_INLINE { prices[at + i] = byTarget[i]; });
  }
}

}  // namespace

double trellisUnit(double step) { return 0.56 * step / std::sqrt(1 + 0.075 * step * step); }

// A code lies within 2 of its target.
Viterbi::Viterbi(std::vector<float> variances, float largestCode)
    : largestTarget_(largestCode - 2),
      variances_(std::move(variances)),
      targets_(roundUp(variances_.size(), 4)),
      oddCosts_(targets_.size()),
      ways_(targets_.size()),
      remainders_(targets_.size()),
      prices_(kStretch) {
  variances_.resize(targets_.size(), 1);
}

// For normal values, code v takes about `curve` × v² bits. Added to the squared error, that is
// again a squared distance, from a target a little nearer to 0. Where codes are small, odd ones
// cost less than that, as their states have no 0 to share the odds with.
void Viterbi::weigh(std::span<const float> values, float variance) {
  const float* const variances = variances_.data();
  float* const targets = targets_.data();
  float* const oddCosts = oddCosts_.data();
  const Vec largest = splat(largestTarget_);
  forEachFour(values, [=](Vec value, size_t at) TP_INLINE {
    const Vec own = wasm_f32x4_mul(splat(variance), loadVec(variances + at));
    const Vec ofCodes =
        wasm_f32x4_pmax(wasm_f32x4_mul(own, splat(0.3F)), wasm_f32x4_sub(own, splat(0.3F)));
    const Vec curve = wasm_f32x4_div(splat(0.72F), wasm_f32x4_pmax(ofCodes, splat(0.18F)));
    const Vec weight = wasm_f32x4_mul(curve, splat(kErrorPerBit));
    const Vec inverse = wasm_f32x4_div(splat(1), wasm_f32x4_add(splat(1), weight));
    // An outlier is rarer than a normal value's odds say, and must not be pulled far.
    const Vec pull = wasm_f32x4_pmax(
        splat(-1),
        wasm_f32x4_pmin(splat(1), wasm_f32x4_mul(value, wasm_f32x4_mul(weight, inverse))));
    const Vec target = wasm_f32x4_sub(value, pull);
    storeVec(targets + at,
             wasm_f32x4_pmax(wasm_f32x4_pmin(target, largest), wasm_f32x4_neg(largest)));
    const Vec oddBits = wasm_f32x4_pmin(splat(0), wasm_f32x4_sub(splat(0.92F), curve));
    storeVec(oddCosts + at, wasm_f32x4_mul(wasm_f32x4_mul(oddBits, splat(kErrorPerBit)), inverse));
  });
}

// Keeps the cheapest path into each state, and returns the best state at the end. The shuffles
// spell kWays out: `near` has the costs of remainders 0, 2, 1 and 3, and `far` of 2, 0, 3 and 1.
size_t Viterbi::walkForward(size_t length) {
  const Vec firstWays = hidden(loadVec(kWays[0].data()));
  const Vec toSecondWays = hidden(wasm_v128_xor(firstWays, loadVec(kWays[1].data())));
  Vec low = wasm_f32x4_make(0, kNever, kNever, kNever);
  Vec high = splat(kNever);
  Vec* const prices = prices_.data();
  for (size_t start = 0; start < length; start += kStretch) {
    const size_t count = std::min(kStretch, length - start);
    price(&targets_[start], &oddCosts_[start], {prices, roundUp(count, 4)});
    uint64_t* const ways = &ways_[start];
    for (size_t i = 0; i < count; ++i) {
      const Vec near = prices[i];
      const Vec far = wasm_i32x4_shuffle(near, near, 1, 0, 3, 2);
      const VecPair toLow{wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 0, 0, 4, 4), near),
                          wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 2, 2, 6, 6), far)};
      const VecPair toHigh{wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 1, 1, 5, 5), far),
                           wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 3, 3, 7, 7), near)};
      low = wasm_f32x4_pmin(toLow.first, toLow.second);
      high = wasm_f32x4_pmin(toHigh.first, toHigh.second);
      const Vec isSecond = wasm_i16x8_narrow_i32x4(wasm_f32x4_lt(toLow.second, toLow.first),
                                                   wasm_f32x4_lt(toHigh.second, toHigh.first));
      const Vec change = wasm_v128_and(wasm_i8x16_narrow_i16x8(isSecond, isSecond), toSecondWays);
      wasm_v128_store64_lane(ways + i, wasm_v128_xor(firstWays, change), 0);
    }
    if (count < kStretch) break;
    // Costs that grew without end would lose their precision.
    const Vec base = wasm_i32x4_shuffle(low, low, 0, 0, 0, 0);
    low = wasm_f32x4_sub(low, base);
    high = wasm_f32x4_sub(high, base);
  }
  const auto costs = std::bit_cast<std::array<float, kStates>>(VecPair{low, high});
  return std::ranges::min_element(costs) - costs.begin();
}

void Viterbi::search(std::span<const float> values, float variance, int32_t* codes) {
  weigh(values, variance);
  uint64_t way = 8 * walkForward(values.size());
  const uint64_t* const ways = ways_.data();
  int32_t* const remainders = remainders_.data();
  for (size_t i = values.size(); i-- > 0;) {
    way = ways[i] >> way % (1 << kRemainderShift);
    remainders[i] = static_cast<uint8_t>(way) >> kRemainderShift;
  }
  forEachFour(std::span(targets_).first(roundUp(values.size(), 4)),
              [=](Vec target, size_t at) TP_INLINE {
                const Vec remainder = loadVec(remainders + at);
                const Vec fours = wasm_f32x4_nearest(wasm_f32x4_mul(
                    wasm_f32x4_sub(target, wasm_f32x4_convert_i32x4(remainder)), splat(0.25F)));
                const Vec code =
                    wasm_i32x4_add(wasm_i32x4_shl(wasm_i32x4_trunc_sat_f32x4(fours), 2), remainder);
                storeVec(remainders + at, wasm_v128_and(code, wasm_f32x4_eq(target, target)));
              });
  std::copy_n(remainders, values.size(), codes);
}

}  // namespace tensorpress
