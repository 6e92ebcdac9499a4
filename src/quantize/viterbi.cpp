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

struct Branch {
  uint8_t from;
  uint8_t remainder;  // of its codes, divided by 4
};

// The two ways into each state, the one from the lower state first.
constexpr auto kBranches = [] {
  std::array<std::array<Branch, 2>, kStates> branches{};
  std::array<size_t, kStates> found{};
  for (uint8_t move = 0; move < 2 * kStates; ++move) {
    const uint8_t from = move / 2;
    const uint8_t to = kNextState[move];
    branches[to][found[to]++] = {from, static_cast<uint8_t>(2 * (move % 2) + oddnessOf(from))};
  }
  return branches;
}();

Vec splat(float value) { return wasm_f32x4_splat(value); }

}  // namespace

double trellisUnit(double step) { return 0.56 * step / std::sqrt(1 + 0.075 * step * step); }

// A code lies within 2 of its target.
Viterbi::Viterbi(std::vector<float> variances, float largestCode)
    : largestTarget_(largestCode - 2),
      variances_(std::move(variances)),
      targets_(roundUp(variances_.size(), 4)),
      oddCosts_(targets_.size()),
      choices_(targets_.size()) {
  variances_.resize(targets_.size(), 1);
}

// For normal values, code v takes about `curve` × v² bits. Added to the squared error, that is
// again a squared distance, from a target a little nearer to 0. Where codes are small, odd ones
// cost less than that, as their states have no 0 to share the odds with.
void Viterbi::weigh(std::span<const float> values, float variance) {
  forEachFour(values, [&](Vec value, size_t at) {
    const Vec own = wasm_f32x4_mul(splat(variance), loadVec(&variances_[at]));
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
    storeVec(&targets_[at], wasm_f32x4_pmax(wasm_f32x4_pmin(target, splat(largestTarget_)),
                                            splat(-largestTarget_)));
    const Vec oddBits = wasm_f32x4_pmin(splat(0), wasm_f32x4_sub(splat(0.92F), curve));
    storeVec(&oddCosts_[at], wasm_f32x4_mul(wasm_f32x4_mul(oddBits, splat(kErrorPerBit)), inverse));
  });
}

// Keeps the cheapest path into each state, and returns the best state at the end. The shuffles
// spell kBranches out: `near` has the costs of remainders 0, 2, 1 and 3, and `far` of 2, 0, 3
// and 1.
size_t Viterbi::walkForward(size_t length) {
  const Vec quarters = wasm_f32x4_make(0, 0.5F, 0.25F, 0.75F);
  const Vec isOdd = wasm_i32x4_make(0, 0, -1, -1);
  Vec low = wasm_f32x4_make(0, kNever, kNever, kNever);
  Vec high = splat(kNever);
  const float* const targets = targets_.data();
  const float* const oddCosts = oddCosts_.data();
  uint8_t* const choices = choices_.data();
  for (size_t i = 0; i < length; ++i) {
    const Vec place = wasm_f32x4_sub(splat(targets[i] / 4), quarters);
    const Vec miss = wasm_f32x4_mul(wasm_f32x4_sub(place, wasm_f32x4_nearest(place)), splat(4));
    Vec near = wasm_f32x4_add(wasm_f32x4_mul(miss, miss), wasm_v128_and(splat(oddCosts[i]), isOdd));
    if (std::isnan(targets[i])) [[unlikely]]
      near = wasm_f32x4_make(0, kNever, 0, kNever);
    const Vec far = wasm_i32x4_shuffle(near, near, 1, 0, 3, 2);
    const VecPair toLow{wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 0, 0, 4, 4), near),
                        wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 2, 2, 6, 6), far)};
    const VecPair toHigh{wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 1, 1, 5, 5), far),
                         wasm_f32x4_add(wasm_i32x4_shuffle(low, high, 3, 3, 7, 7), near)};
    low = wasm_f32x4_pmin(toLow.first, toLow.second);
    high = wasm_f32x4_pmin(toHigh.first, toHigh.second);
    choices[i] = wasm_i32x4_bitmask(wasm_f32x4_lt(toLow.second, toLow.first)) |
                 wasm_i32x4_bitmask(wasm_f32x4_lt(toHigh.second, toHigh.first)) << 4;
    // Costs that grew without end would lose their precision.
    if (i % 256 == 255) [[unlikely]] {
      const Vec base = wasm_i32x4_shuffle(low, low, 0, 0, 0, 0);
      low = wasm_f32x4_sub(low, base);
      high = wasm_f32x4_sub(high, base);
    }
  }
  const auto costs = std::bit_cast<std::array<float, kStates>>(VecPair{low, high});
  return std::ranges::min_element(costs) - costs.begin();
}

void Viterbi::search(std::span<const float> values, float variance, int32_t* codes) {
  weigh(values, variance);
  size_t state = walkForward(values.size());
  for (size_t i = values.size(); i-- > 0;) {
    const Branch branch = kBranches[state][choices_[i] >> state & 1];
    codes[i] = branch.remainder;
    state = branch.from;
  }
  forEachFour(std::span(targets_).first(values.size()), [&](Vec target, size_t at) {
    const size_t count = std::min<size_t>(4, values.size() - at);
    const Vec remainder = loadLanes(codes + at, count);
    const Vec fours = wasm_f32x4_nearest(
        wasm_f32x4_mul(wasm_f32x4_sub(target, wasm_f32x4_convert_i32x4(remainder)), splat(0.25F)));
    const Vec code =
        wasm_i32x4_add(wasm_i32x4_shl(wasm_i32x4_trunc_sat_f32x4(fours), 2), remainder);
    storeLanes(codes + at, count, wasm_v128_and(code, wasm_f32x4_eq(target, target)));
  });
}

}  // namespace tensorpress
