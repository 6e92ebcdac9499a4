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

// Decodes a symbol from each of four states. `tables` holds the first slot of each one's table.
TP_INLINE inline Vec advance(Vec& states, Vec tables, const uint32_t* slots, Vec zero,
                             const uint8_t*& words) {
  const Vec mask = wasm_u32x4_splat(kRansSlots - 1);
  const Vec at = wasm_v128_or(tables, wasm_v128_and(states, mask));
  const Vec slot =
      gatherWords([&](auto lane) TP_INLINE { return slots + wasm_u32x4_extract_lane(at, lane); });
  const Vec rounds = wasm_u32x4_shr(states, kRansBits);
  const Vec place = wasm_v128_and(wasm_u32x4_shr(slot, kRansBits), mask);
  const Vec next = wasm_i32x4_add(wasm_i32x4_mul(rounds, wasm_v128_and(slot, mask)),
                                  wasm_i32x4_add(rounds, place));
  const Vec isLow = wasm_i32x4_eq(wasm_u32x4_shr(next, 16), zero);
  const uint32_t lanes = wasm_i32x4_bitmask(isLow);
  const Vec dealt = wasm_i8x16_swizzle(loadVec(words), loadVec(kDeals[lanes].data()));
  words += 2 * static_cast<size_t>(std::popcount(lanes));
  states = wasm_v128_or(wasm_v128_bitselect(wasm_i32x4_shl(next, 16), next, isLow), dealt);
  return wasm_u32x4_shr(slot, 2 * kRansBits);
}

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
  for (uint32_t symbol = 0; symbol < roots.size(); ++symbol) {
    uint32_t slot = symbol << 2 * kRansBits | (starts[symbol + 1] - starts[symbol] - 1);
    for (size_t at = starts[symbol]; at < starts[symbol + 1]; ++at, slot += kRansSlots)
      slots[at] = slot;
  }
  return {};
}

Status RansDecoder::decode(Bytes stream, MutableBytes classes, size_t columns,
                           MutableBytes symbols) const {
  constexpr Status kBroken = corrupt("an entropy-coded stream does not end with its symbols");
  if (stream.size() < 4 * kRansLanes) return kBroken;
  // So that the end is checked only once for all lanes.
  const Buffer<> padded(stream.size() + 4 * kRansLanes);
  copyBytes(stream, padded.data());
  const uint8_t* const end = &padded[stream.size()];
  const uint8_t* words = &padded[4 * kRansLanes];
  std::array<Vec, 4> states{};
  unroll<4>([&](auto i) TP_INLINE { states[i] = loadVec(&padded[i * kVecBytes]); });

  const uint32_t* const slots = slots_.data();
  const Vec zero = hidden(wasm_i32x4_splat(0));
  const Vec moves = columns > 0 ? loadVec(kNextState.data()) : zero;
  const uint32_t shift = columns > 0 ? kStateBits - 1 : kStateBits;
  uint8_t* context = classes.data();
  for (uint8_t* to = symbols.data(); to != symbols.data() + symbols.size() && words <= end;
       to += kRansLanes, context += kRansLanes) {
    const VecPair wide = interleave<1>(loadVec(context), zero);
    const auto eight = [&](Vec contexts, Vec& first, Vec& second) TP_INLINE {
      const VecPair tables = interleave<2>(wasm_u16x8_shr(contexts, shift), zero);
      const Vec low = advance(first, wasm_i32x4_shl(tables.first, kRansBits), slots, zero, words);
      return wasm_i16x8_narrow_i32x4(
          low, advance(second, wasm_i32x4_shl(tables.second, kRansBits), slots, zero, words));
    };
    const Vec low = eight(wide.first, states[0], states[1]);
    const Vec decoded = wasm_u8x16_narrow_i16x8(low, eight(wide.second, states[2], states[3]));
    storeVec(to, decoded);
    storeVec(context + columns, wasm_v128_or(loadVec(context + columns),
                                             nextStates(moves, loadVec(context), decoded)));
  }
  Vec left = zero;
  unroll<4>([&](auto i) TP_INLINE {
    left = wasm_v128_or(left, wasm_v128_xor(states[i], wasm_u32x4_splat(kRansFloor)));
  });
  const bool isWhole = context == classes.data() + symbols.size();
  return isWhole && words == end && !wasm_v128_any_true(left) ? Status{} : kBroken;
}

}  // namespace tensorpress
