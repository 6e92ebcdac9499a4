#include <cmath>
#include <numeric>

#include "base/simd.h"
#include "entropy/rans.h"

namespace tensorpress {
namespace {

// For each set of four lanes, the swizzle that gathers their low words at the end of a vector.
constexpr auto kGathers = [] {
  std::array<std::array<uint16_t, 8>, 16> gathers{};
  for (size_t lanes = 0; lanes < gathers.size(); ++lanes) {
    for (size_t lane = 4, word = 8; lane-- > 0;) {
      if ((lanes >> lane & 1) != 0) gathers[lanes][--word] = 0x0100 + 0x0404 * lane;
    }
  }
  return gathers;
}();

// Adds a symbol to each of four states, and puts the words that they shed before `first`.
// `all` has every bit set, and is hidden so that the conversions stay signed.
TP_INLINE inline Vec push(Vec states, Vec ranges, Vec all, uint8_t*& first) {
  const Vec slots = wasm_v128_and(wasm_u32x4_shr(ranges, 16), all);
  const Vec hasRoom = wasm_i32x4_gt(slots, wasm_u32x4_shr(states, 32 - kRansBits));
  const uint32_t full = wasm_i32x4_bitmask(hasRoom) ^ 15;
  storeVec(first - kVecBytes, wasm_i8x16_swizzle(states, loadVec(kGathers[full].data())));
  first -= 2 * static_cast<size_t>(std::popcount(full));
  states = wasm_v128_bitselect(states, wasm_u32x4_shr(states, 16), hasRoom);

  // There is no integer division. A quotient has 20 bits, so the nearest integer to a float's is it
  // or one more; adding 2^23 leaves that in the low bits. Halving the state makes it fit an int32.
  const Vec halves = wasm_f32x4_convert_i32x4(wasm_v128_and(wasm_u32x4_shr(states, 1), all));
  const Vec ratio =
      wasm_f32x4_div(wasm_f32x4_add(wasm_f32x4_add(halves, halves), wasm_f32x4_splat(0.75F)),
                     wasm_f32x4_convert_i32x4(slots));
  const Vec magic = wasm_f32x4_splat(0x1p23F);
  const Vec guess = wasm_i32x4_sub(wasm_f32x4_add(ratio, magic), magic);
  const Vec rest = wasm_i32x4_sub(states, wasm_i32x4_mul(guess, slots));
  const Vec isOver = wasm_i32x4_shr(rest, 31);
  const Vec place = wasm_i32x4_add(rest, wasm_v128_and(isOver, slots));
  const Vec start = wasm_v128_and(ranges, wasm_u32x4_splat(0xffff));
  return wasm_i32x4_add(wasm_i32x4_shl(wasm_i32x4_add(guess, isOver), kRansBits),
                        wasm_i32x4_add(place, start));
}

}  // namespace

Roots rootsFor(const Histogram& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  // No finer than chance makes the counts, nor than the slots can follow.
  const double precision = std::min(2.0, 0.7 * std::sqrt(total / kRansSlots));
  Roots roots{};
  for (size_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] == 0) continue;
    const double furtherSlots = std::max(0.0, counts[symbol] / total * kRansSlots - 1);
    roots[symbol] = static_cast<uint8_t>(std::max(1.0, precision * std::sqrt(furtherSlots) + 0.5));
  }
  return roots;
}

void ransEncode(Bytes symbols, Bytes choices, std::span<const Roots> tables, size_t sets,
                Writer& out) {
  // Each symbol's first slot, and above it how many it has.
  const Buffer<uint32_t> ranges(256 * tables.size());
  for (size_t table = 0; table < tables.size(); ++table) {
    const SlotStarts starts = slotsFor(tables[table]);
    for (size_t s = 0; s < 256; ++s)
      ranges[256 * table + s] = starts[s] | static_cast<uint32_t>(starts[s + 1] - starts[s]) << 16;
  }
  // Decoding undoes the last step first, so all is written from the end.
  const Buffer<> words(2 * symbols.size() + kVecBytes);
  uint8_t* first = words.end();
  std::array<std::array<Vec, 4>, kMostRansSets> coders{};
  for (auto& states : coders) states.fill(wasm_u32x4_splat(kRansFloor));
  const Vec all = hidden(wasm_i32x4_splat(-1));
  for (size_t at = symbols.size(), set = at / kRansLanes % sets; at > 0;) {
    at -= kRansLanes;
    set = (set > 0 ? set : sets) - 1;
    auto& states = coders[set];
    const VecPair keys = interleave<1>(loadVec(&symbols[at]), loadVec(&choices[at]));
    // All are loaded before any word is stored, as some processors let no load pass a store.
    std::array<Vec, 4> its{};
    unroll<4>([&](auto i) TP_INLINE {
      its[i] = gatherWords([&](auto lane) TP_INLINE {
        return &ranges[wasm_u16x8_extract_lane(i < 2 ? keys.first : keys.second, i % 2 * 4 + lane)];
      });
    });
    unroll<4>([&](auto i)
                  TP_INLINE { states[3 - i] = push(states[3 - i], its[3 - i], all, first); });
  }
  const Bytes written(first, words.end());
  out.varint((sets > 1 ? 1 : 0) + sets * sizeof coders[0] + written.size());
  if (sets > 1) out.byte(sets);
  for (const auto& states : std::span(coders).first(sets)) out.write(states);
  out.append(written);
}

}  // namespace tensorpress
