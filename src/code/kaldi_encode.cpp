#include <cmath>

#include "base/simd.h"
#include "code/kaldi.h"

namespace tensorpress::kaldi {
namespace {

constexpr size_t kBand = 8;  // Columns at a time: a vector of 16-bit codes.

// The whole part of x, from 0 to 2^22, plus one where its fraction is above `half`. Kaldi adds a
// double and truncates, which is exact; adding in float would round.
Vec roundAbove(Vec x, float half) {
  const Vec whole = wasm_f32x4_floor(x);
  const Vec shift = wasm_f32x4_splat(0x1p23F);
  const Vec integer = wasm_i32x4_sub(wasm_f32x4_add(whole, shift), shift);
  return wasm_i32x4_sub(integer, wasm_f32x4_gt(wasm_f32x4_sub(x, whole), wasm_f32x4_splat(half)));
}

Vec clampTo(Vec x, Vec most) {
  return wasm_f32x4_pmin(most, wasm_f32x4_pmax(wasm_f32x4_splat(0), x));
}

Vec uniformCodes(Range range, VecPair values, float top) {
  const auto code = [&](Vec x) {
    const Vec share = wasm_f32x4_div(wasm_f32x4_sub(x, wasm_f32x4_splat(range.min)),
                                     wasm_f32x4_splat(range.range));
    // 0.501F is the last float below 1 - 0.499.
    return roundAbove(wasm_f32x4_mul(clampTo(share, wasm_f32x4_splat(1)), wasm_f32x4_splat(top)),
                      0.501F);
  };
  return wasm_u16x8_narrow_i32x4(code(values.first), code(values.second));
}

// The codes at two ranks of each lane's sorted column, found bit by bit: a bit is set if no more
// than `rank` codes lie below the guess. Unlike a sort or a selection, this has no branches.
VecPair codesAtRanks(std::span<const Vec> codes, std::array<size_t, 2> ranks) {
  constexpr size_t kRowsIn16Bits = 0x7fff;
  const Vec sign =
      wasm_i16x8_splat(-0x8000);  // Codes come with this flipped, for signed comparison.
  std::array<Vec, 2> found{};
  for (int bit = 15; bit >= 0; --bit) {
    const Vec probe = wasm_u16x8_splat(1U << bit);
    const auto guess = [&](size_t i) { return wasm_v128_xor(wasm_v128_or(found[i], probe), sign); };
    const std::array<Vec, 2> guesses{guess(0), guess(1)};
    std::array<VecPair, 2> below{};
    for (size_t start = 0; start < codes.size(); start += kRowsIn16Bits) {
      std::array<Vec, 2> counts{};
      for (const Vec& row : codes.subspan(start, std::min(kRowsIn16Bits, codes.size() - start))) {
        unroll<2>([&](auto i) TP_INLINE {
          counts[i] = wasm_i16x8_sub(counts[i], wasm_i16x8_gt(guesses[i], row));
        });
      }
      unroll<2>([&](auto i) TP_INLINE {
        below[i] = {wasm_i32x4_add(below[i].first, wasm_u32x4_extend_low_u16x8(counts[i])),
                    wasm_i32x4_add(below[i].second, wasm_u32x4_extend_high_u16x8(counts[i]))};
      });
    }
    unroll<2>([&](auto i) TP_INLINE {
      const Vec rank = wasm_u32x4_splat(ranks[i]);
      const Vec tooHigh = wasm_i16x8_narrow_i32x4(wasm_i32x4_gt(below[i].first, rank),
                                                  wasm_i32x4_gt(below[i].second, rank));
      found[i] = wasm_v128_or(found[i], wasm_v128_andnot(probe, tooHigh));
    });
  }
  return {found[0], found[1]};
}

// Codes rise with values, so the quantiles of the codes are the codes of the quantiles.
std::array<ColumnHeader, kBand> findHeaders(Range range, std::span<const VecPair> band) {
  const size_t rows = band.size();
  const Buffer<Vec> codes(rows);
  Vec least = wasm_u16x8_splat(0xffff);
  Vec most = wasm_u16x8_splat(0);
  for (size_t row = 0; row < rows; ++row) {
    const Vec code = uniformCodes(range, band[row], 65535);
    least = wasm_u16x8_min(least, code);
    most = wasm_u16x8_max(most, code);
    codes[row] = wasm_v128_xor(code, wasm_i16x8_splat(-0x8000));
  }
  const VecPair middle = codesAtRanks(
      codes, rows < 5 ? std::array<size_t, 2>{1, 2} : std::array{rows / 4, 3 * (rows / 4)});
  const std::array<Vec, 4> quantiles{least, middle.first, middle.second, most};
  std::array<ColumnHeader, kBand> headers{};
  for (size_t lane = 0; lane < kBand; ++lane) {
    int previous = -1;
    for (size_t i = 0; i < 4; ++i) {
      const int code = i < rows ? lanesOf<uint16_t>(quantiles[i])[lane] : 0;
      previous = std::min(std::max(code, previous + 1), 65532 + static_cast<int>(i));
      headers[lane][i] = previous;
    }
  }
  return headers;
}

Vec byteCodes(const std::array<Vec, 4>& knots, Vec x) {
  const Vec low = wasm_f32x4_lt(x, knots[1]);
  const Vec middle = wasm_f32x4_lt(x, knots[2]);
  const auto pick = [&](Vec a, Vec b, Vec c) {
    return wasm_v128_bitselect(a, wasm_v128_bitselect(b, c, middle), low);
  };
  const auto width = [](size_t i) {
    return wasm_f32x4_splat(static_cast<float>(kKnotCodes[i + 1] - kKnotCodes[i]));
  };
  const Vec start = pick(knots[0], knots[1], knots[2]);
  const Vec steps = pick(width(0), width(1), width(2));
  const Vec share = wasm_f32x4_div(wasm_f32x4_sub(x, start),
                                   wasm_f32x4_sub(pick(knots[1], knots[2], knots[3]), start));
  // Where knots coincide, Kaldi converts infinity to int, which on x86 gives the interval's start.
  const Vec scaled = wasm_f32x4_mul(share, steps);
  const Vec valid = wasm_v128_and(scaled, wasm_f32x4_lt(scaled, wasm_f32x4_splat(0x1p31F)));
  const Vec base = pick(wasm_i32x4_splat(kKnotCodes[0]), wasm_i32x4_splat(kKnotCodes[1]),
                        wasm_i32x4_splat(kKnotCodes[2]));
  return wasm_i32x4_add(base, roundAbove(clampTo(valid, steps), 0x1.fffffep-2F));
}

}  // namespace

Status widenBounds(std::span<const float> values, Bounds& bounds) {
  Vec least = wasm_f32x4_splat(bounds.min);
  Vec most = wasm_f32x4_splat(bounds.max);
  Vec notFinite = wasm_f32x4_splat(0);
  for (size_t at = 0; at < values.size(); at += 4) {
    const Vec x = at + 4 <= values.size()
                      ? loadVec(&values[at])
                      : wasm_f32x4_make(values[at], values[(at + values.size()) / 2], values.back(),
                                        values.back());
    least = wasm_f32x4_pmin(least, x);
    most = wasm_f32x4_pmax(most, x);
    notFinite = wasm_v128_or(notFinite, wasm_f32x4_sub(x, x));
  }
  if (wasm_v128_any_true(notFinite))
    return invalid("matrix holds NaN or infinity, or a value too large for float32");
  const float min = std::ranges::min(lanesOf<float>(least));
  // Of 0 and -0, Kaldi keeps the first.
  if (min < bounds.min) bounds.min = min == 0 ? *std::ranges::find(values, 0.F) : min;
  bounds.max = std::ranges::max(lanesOf<float>(most));
  return {};
}

Status rangeOf(Bounds bounds, Range& range) {
  if (bounds.max == bounds.min)
    bounds.max = static_cast<float>(bounds.min + (1.0 + std::abs(bounds.min)));
  range = {bounds.min, bounds.max - bounds.min};
  return std::isfinite(range.range) ? Status{}
                                    : invalid("the range of matrix is too large for float32");
}

void encodeUniform(Range range, std::span<const float> values, size_t width, uint8_t* codes) {
  const Bytes in = asBytes(values);
  const MutableBytes out(codes, values.size() * width);
  if (width == 2) {
    return mapGroups<32, 16>(in, out, [=](const uint8_t* from, uint8_t* to) {
      storeVec(to, uniformCodes(range, loadPair(from), 65535));
    });
  }
  mapGroups<32, 8>(in, out, [=](const uint8_t* from, uint8_t* to) {
    const Vec wide = uniformCodes(range, loadPair(from), 255);
    store(to, wasm_i64x2_extract_lane(wasm_u8x16_narrow_i16x8(wide, wide), 0));
  });
}

void encodeColumns(Range range, const float* values, size_t rows, std::span<ColumnHeader> headers,
                   uint8_t* codes) {
  const size_t columns = headers.size();
  const Buffer<VecPair> band(rows);
  for (size_t first = 0; first < columns; first += kBand) {
    const size_t present = std::min(kBand, columns - first);
    for (size_t row = 0; row < rows; ++row) {
      const float* const from = values + row * columns + first;
      band[row] = present == kBand ? load<VecPair>(from) : VecPair{};
      if (present < kBand) std::memcpy(&band[row], from, present * sizeof(float));
    }
    const auto found = findHeaders(range, band);
    std::copy_n(found.begin(), present, &headers[first]);
    for (size_t half = 0; half < present; half += 4) {
      std::array<Vec, 4> knots{};
      for (size_t i = 0; i < 4; ++i) {
        const auto knot = [&](size_t lane) { return knotsOf(range, found[half + lane])[i]; };
        knots[i] = wasm_f32x4_make(knot(0), knot(1), knot(2), knot(3));
      }
      for (size_t row = 0; row < rows; ++row) {
        const auto lanes =
            lanesOf<int32_t>(byteCodes(knots, half == 0 ? band[row].first : band[row].second));
        unroll<4>([&](auto lane) TP_INLINE {
          if (half + lane < present) codes[(first + half + lane) * rows + row] = lanes[lane];
        });
      }
    }
  }
}

}  // namespace tensorpress::kaldi
