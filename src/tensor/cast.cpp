// Every cast is an exact step up to one of five carrier types, then one rounding step down.
#include "tensor/cast.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "tensor/half.h"

namespace tensorpress {
namespace {

constexpr size_t kChunk = 1024;

template <class From, class To, class Convert>
void convertEach(const void* in, void* out, size_t count, Convert convert) {
  const auto* __restrict from = static_cast<const From*>(in);
  auto* __restrict to = static_cast<To*>(out);
#pragma clang loop unroll(disable) interleave(disable)
  for (size_t i = 0; i < count; ++i) to[i] = static_cast<To>(convert(from[i]));
}

constexpr auto kSame = [](auto value) { return value; };
constexpr auto kNonzero = [](auto value) { return value != 0; };

Bytes bytesAt(const void* data, size_t size) { return {static_cast<const uint8_t*>(data), size}; }
MutableBytes bytesAt(void* data, size_t size) { return {static_cast<uint8_t*>(data), size}; }

void widen(DType from, const void* in, void* out, size_t count) {
  switch (from) {
    case DType::Bool: return convertEach<uint8_t, int32_t>(in, out, count, kNonzero);
    case DType::Int8:
      return convertEach<int8_t, int32_t>(in, out, count, [](int8_t value) { return +value; });
    case DType::Int16: return convertEach<int16_t, int32_t>(in, out, count, kSame);
    case DType::Uint8: return convertEach<uint8_t, int32_t>(in, out, count, kSame);
    case DType::Uint16: return convertEach<uint16_t, int32_t>(in, out, count, kSame);
    case DType::Uint32: return convertEach<uint32_t, int64_t>(in, out, count, kSame);
    case DType::Float16: return widenFloat16(bytesAt(in, 2 * count), bytesAt(out, 4 * count));
    default: return widenBFloat16(bytesAt(in, 2 * count), bytesAt(out, 4 * count));
  }
}

template <class To, class From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<From>(Limits::min())) return Limits::min();
  return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
}

template <class From, class To>
void toInteger(const void* in, void* out, size_t count) {
  if constexpr (std::is_integral_v<From>) {
    convertEach<From, std::make_unsigned_t<To>>(in, out, count, kSame);
  } else if constexpr (sizeof(To) == 8) {
    convertEach<From, To>(in, out, count, saturate<To, From>);  // wasm SIMD has no such conversion.
  } else {
    mapGroups<4 * sizeof(From), 4 * sizeof(To)>(
        bytesAt(in, sizeof(From) * count), bytesAt(out, sizeof(To) * count),
        [](const uint8_t* from, uint8_t* to) TP_INLINE {
          constexpr bool kUnsigned = std::is_same_v<To, uint32_t>;
          const auto truncate = [](Vec x) {
            if constexpr (sizeof(From) == 4)
              return kUnsigned ? wasm_u32x4_trunc_sat_f32x4(x) : wasm_i32x4_trunc_sat_f32x4(x);
            return kUnsigned ? wasm_u32x4_trunc_sat_f64x2_zero(x)
                             : wasm_i32x4_trunc_sat_f64x2_zero(x);
          };
          Vec lanes = truncate(loadVec(from));
          if constexpr (sizeof(From) == 8)
            lanes = interleave<8>(lanes, truncate(loadVec(from + kVecBytes))).first;
          if constexpr (sizeof(To) < 4) {
            lanes = std::is_same_v<To, uint16_t> ? wasm_u16x8_narrow_i32x4(lanes, lanes)
                                                 : wasm_i16x8_narrow_i32x4(lanes, lanes);
          }
          if constexpr (sizeof(To) < 2) {
            lanes = std::is_signed_v<To> ? wasm_i8x16_narrow_i16x8(lanes, lanes)
                                         : wasm_u8x16_narrow_i16x8(lanes, lanes);
          }
          std::memcpy(to, &lanes, 4 * sizeof(To));
        });
  }
}

// Cuts toward zero, and sets the last bit if anything was cut. Rounding that to 16 bits gives what
// rounding the value itself would; rounding to nearest twice does not.
template <class From>
float roundToOdd(From value) {
  if constexpr (std::is_integral_v<From>) {
    const bool negative = std::cmp_less(value, 0);
    const uint64_t magnitude = negative ? 0 - static_cast<uint64_t>(value) : value;
    const int spare = std::max(0, static_cast<int>(std::bit_width(magnitude)) - 24);
    const uint64_t cut = magnitude >> spare << spare;
    const auto odd = static_cast<float>(cut | uint64_t{cut != magnitude} << spare);
    return negative ? -odd : odd;
  } else {
    const auto nearest = static_cast<float>(value);
    const uint32_t beyond = std::abs(nearest) > std::abs(value) ? 1 : 0;
    return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - beyond) |
                                (nearest != value ? 1 : 0));
  }
}

template <class From>
void toHalf(const void* in, DType to, void* out, size_t count) {
  if constexpr (!std::is_same_v<From, float>) {
    std::array<float, kChunk> odd;
    convertEach<From, float>(in, odd.data(), count, roundToOdd<From>);
    toHalf<float>(odd.data(), to, out, count);
  } else if (to == DType::Float16) {
    narrowFloat16(bytesAt(in, 4 * count), bytesAt(out, 2 * count));
  } else {
    narrowBFloat16(bytesAt(in, 4 * count), bytesAt(out, 2 * count));
  }
}

template <class From>
void narrow(const void* in, DType to, void* out, size_t count) {
  switch (to) {
    case DType::Bool: return convertEach<From, uint8_t>(in, out, count, kNonzero);
    case DType::Int8: return toInteger<From, int8_t>(in, out, count);
    case DType::Int16: return toInteger<From, int16_t>(in, out, count);
    case DType::Int32: return toInteger<From, int32_t>(in, out, count);
    case DType::Int64: return toInteger<From, int64_t>(in, out, count);
    case DType::Uint8: return toInteger<From, uint8_t>(in, out, count);
    case DType::Uint16: return toInteger<From, uint16_t>(in, out, count);
    case DType::Uint32: return toInteger<From, uint32_t>(in, out, count);
    case DType::Uint64: return toInteger<From, uint64_t>(in, out, count);
    case DType::Float32: return convertEach<From, float>(in, out, count, kSame);
    case DType::Float64: return convertEach<From, double>(in, out, count, kSame);
    default: return toHalf<From>(in, to, out, count);
  }
}

void castChunk(DType from, const void* in, DType to, void* out, size_t count) {
  const DType carrier = carrierOf(from);
  std::array<uint64_t, kChunk> carried;
  if (from != carrier) {
    widen(from, in, to == carrier ? out : carried.data(), count);
    if (to == carrier) return;
    in = carried.data();
  }
  switch (carrier) {
    case DType::Int32: return narrow<int32_t>(in, to, out, count);
    case DType::Int64: return narrow<int64_t>(in, to, out, count);
    case DType::Uint64: return narrow<uint64_t>(in, to, out, count);
    case DType::Float32: return narrow<float>(in, to, out, count);
    default: return narrow<double>(in, to, out, count);
  }
}

}  // namespace

void cast(DType from, const void* in, DType to, void* out, size_t count) {
  for (size_t at = 0; at < count; at += kChunk) {
    castChunk(from, static_cast<const uint8_t*>(in) + at * itemSize(from), to,
              static_cast<uint8_t*>(out) + at * itemSize(to), std::min(kChunk, count - at));
  }
}

}  // namespace tensorpress
