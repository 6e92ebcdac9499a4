#include "entropy/rans.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

// For each set of four lanes, the swizzle that deals the next words to those lanes.
constexpr auto kDeals = [] {
  std::array<std::array<uint32_t, 4>, 16> deals{};
  for (size_t lanes = 0; lanes < deals.size(); ++lanes) {
    for (uint32_t lane = 0, word = 0; lane < 4; ++lane) {
      deals[lanes][lane] = (lanes >> lane & 1) != 0 ? 0x80800100 + 0x0202 * word++ : 0x80808080;
    }
  }
  return deals;
}();

constexpr size_t kSetBytes = 4 * kRansLanes;

// In a round, each coder decodes one symbol. Each step is a loop over all coders, as the processor
// can't look far enough ahead to overlap whole symbols.
class Round {
 public:
  Round(uint8_t* states, const uint32_t* slots) : states_(states), slots_(slots) {}

  // A context's bits from `shift` up are the number of a table.
  TP_INLINE void findSlots(const uint8_t* contexts, uint32_t shift, size_t count) {
    for (size_t i = 0; i < count; i += 8) {
      const auto [low, high] = loadPair(states_ + 4 * i);
      const Vec within =
          wasm_i16x8_narrow_i32x4(wasm_v128_and(low, mask_), wasm_v128_and(high, mask_));
      const Vec tables = wasm_u16x8_shr(wasm_u16x8_load8x8(contexts + i), shift);
      storeVec(&places_[i], wasm_v128_or(within, wasm_i16x8_shl(tables, kRansBits)));
    }
    for (size_t i = 0; i < count; i += kRansLanes) {
      const uint16_t* const from = &places_[i];
      volatile uint32_t* const to = &found_[i];  // Plain words beat a vector's lanes.
      unroll<kRansLanes>([&](auto lane) TP_INLINE { to[lane] = slots_[from[lane]]; });
    }
  }

  // The symbols of the set that starts with this coder.
  TP_INLINE Vec advanceSet(size_t first, const uint8_t*& words) {
    std::array<Vec, 4> symbols{};
    unroll<4>([&](auto i) TP_INLINE { symbols[i] = advanceFour(first + 4 * i, words); });
    return wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(symbols[0], symbols[1]),
                                   wasm_i16x8_narrow_i32x4(symbols[2], symbols[3]));
  }

 private:
  TP_INLINE Vec advanceFour(size_t first, const uint8_t*& words) {
    const Vec slot = loadVec(&found_[first]);
    const Vec turns = wasm_u32x4_shr(loadVec(states_ + 4 * first), kRansBits);
    const Vec place = wasm_v128_and(wasm_u32x4_shr(slot, kRansBits), mask_);
    const Vec next = wasm_i32x4_add(wasm_i32x4_mul(turns, wasm_v128_and(slot, mask_)),
                                    wasm_i32x4_add(turns, place));
    const Vec isLow = wasm_i32x4_eq(wasm_u32x4_shr(next, 16), zero_);
    const uint32_t lanes = wasm_i32x4_bitmask(isLow);
    const Vec dealt = wasm_i8x16_swizzle(loadVec(words), loadVec(kDeals[lanes].data()));
    words += 2 * static_cast<size_t>(std::popcount(lanes));
    storeVec(states_ + 4 * first,
             wasm_v128_or(wasm_v128_bitselect(wasm_i32x4_shl(next, 16), next, isLow), dealt));
    return wasm_u32x4_shr(slot, 2 * kRansBits);
  }

  uint8_t* const states_;
  const uint32_t* const slots_;
  const Vec zero_ = hidden(wasm_i32x4_splat(0));
  const Vec mask_ = hidden(wasm_u32x4_splat(kRansSlots - 1));
  // Static, as V8 then needs no register for them.
  static inline std::array<uint16_t, kMostRansSets * kRansLanes> places_;
  static inline std::array<uint32_t, kMostRansSets * kRansLanes> found_;
};

}  // namespace

SlotStarts slotsFor(const Roots& roots) {
  uint64_t total = 0;
  uint64_t spare = kRansSlots;
  for (const uint64_t root : roots) {
    total += root * root;
    spare -= root > 0 ? 1 : 0;
  }
  SlotStarts starts{};
  uint64_t weight = 0;
  size_t present = 0;
  for (size_t symbol = 0; total > 0 && symbol < roots.size(); ++symbol) {
    weight += uint64_t{roots[symbol]} * roots[symbol];
    present += roots[symbol] > 0 ? 1 : 0;
    starts[symbol + 1] = present + weight * spare / total;
  }
  return starts;
}

Status RansDecoder::setTable(size_t table, const Roots& roots) {
  const SlotStarts starts = slotsFor(roots);
  if (starts.back() == 0) return corrupt("a table has no symbol");
  uint32_t* const slots = &slots_[table * kRansSlots];
  const Vec firstPlaces = wasm_i32x4_shl(wasm_i32x4_make(0, 1, 2, 3), kRansBits);
  // A symbol's last vector reaches into the slots that are written next.
  for (uint32_t symbol = 0; symbol < roots.size(); ++symbol) {
    const uint32_t slot = symbol << 2 * kRansBits | (starts[symbol + 1] - starts[symbol] - 1);
    Vec four = wasm_i32x4_add(wasm_u32x4_splat(slot), firstPlaces);
    for (size_t at = starts[symbol]; at < starts[symbol + 1]; at += 4) {
      storeVec(slots + at, four);
      four = wasm_i32x4_add(four, wasm_u32x4_splat(4 * kRansSlots));
    }
  }
  return {};
}

Status RansDecoder::decode(Bytes stream, MutableBytes classes, size_t columns,
                           MutableBytes symbols) const {
  constexpr Status kBroken = corrupt("an entropy-coded stream does not end with its symbols");
  // An odd size says that the number of sets comes first.
  const size_t sets = stream.size() % 2 == 1 ? stream[0] : 1;
  stream = stream.subspan(stream.size() % 2);
  if (sets == 0 || sets > mostRansSets(columns) || stream.size() < sets * kSetBytes) return kBroken;
  // So that the end is checked only once for a round.
  const Buffer<> padded(stream.size() + sets * kSetBytes);
  copyBytes(stream, padded.data());
  const uint8_t* const end = &padded[stream.size()];
  const uint8_t* words = &padded[sets * kSetBytes];

  Round round(padded.data(), slots_.data());
  const Vec moves = columns > 0 ? loadVec(kNextState.data()) : wasm_i32x4_splat(0);
  const uint32_t shift = columns > 0 ? kStateBits - 1 : kStateBits;
  for (size_t at = 0; at < symbols.size(); at += sets * kRansLanes) {
    if (words > end) return kBroken;
    const size_t count = std::min(sets * kRansLanes, symbols.size() - at);
    round.findSlots(&classes[at], shift, count);
    for (size_t i = 0; i < count; i += kRansLanes) {
      const Vec decoded = round.advanceSet(i, words);
      storeVec(&symbols[at + i], decoded);
      uint8_t* const context = &classes[at + i];
      storeVec(context + columns, wasm_v128_or(loadVec(context + columns),
                                               nextStates(moves, loadVec(context), decoded)));
    }
  }
  for (size_t at = 0; at < sets * kSetBytes; at += 4) {
    if (load<uint32_t>(&padded[at]) != kRansFloor) return kBroken;
  }
  return words == end ? Status{} : kBroken;
}

}  // namespace tensorpress
