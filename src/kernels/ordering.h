// Turns every search into one for the largest of four types.
#pragma once

#include <cmath>
#include <type_traits>

#include "base/simd.h"
#include "kernels/select.h"
#include "tensor/cast.h"

namespace tensorpress {

// Reads values with some bits flipped. That reverses their order, or makes uint64 order as int64.
template <class T>
struct Ordered {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr size_t kLanes = kVecBytes / sizeof(T);

  const T* values;
  Bits flip;

  T operator[](size_t i) const { return std::bit_cast<T>(load<Bits>(values + i) ^ flip); }
  Ordered operator+(size_t i) const { return {values + i, flip}; }
  [[nodiscard]] Vec vector(size_t i) const {
    return wasm_v128_xor(loadVec(values + i), splat(flip));
  }

  template <class Lane>
  static Vec splat(Lane value) {
    if constexpr (sizeof(Lane) == 4) return wasm_u32x4_splat(std::bit_cast<Bits>(value));
    return wasm_u64x2_splat(std::bit_cast<Bits>(value));
  }

  // Strictly larger, or a number against NaN.
  static bool beats(T a, T b) { return !std::isnan(a) && !(a <= b); }

  static Vec beats(Vec a, Vec b) {
    if constexpr (std::is_same_v<T, float>)
      return wasm_v128_andnot(wasm_f32x4_eq(a, a), wasm_f32x4_le(a, b));
    if constexpr (std::is_same_v<T, double>)
      return wasm_v128_andnot(wasm_f64x2_eq(a, a), wasm_f64x2_le(a, b));
    return sizeof(T) == 4 ? wasm_i32x4_gt(a, b) : wasm_i64x2_gt(a, b);
  }

  // Keeps `kept` against NaN.
  static Vec larger(Vec kept, Vec other) {
    if constexpr (std::is_same_v<T, float>) return wasm_f32x4_pmax(kept, other);
    if constexpr (std::is_same_v<T, double>) return wasm_f64x2_pmax(kept, other);
    return sizeof(T) == 4 ? wasm_i32x4_max(kept, other)
                          : wasm_v128_bitselect(other, kept, beats(other, kept));
  }

  // The larger of `floor`, which is not NaN, and each lane's values among `Count` from `start`.
  template <size_t Count>
  [[nodiscard]] Vec largestOf(size_t start, Vec floor) const {
    std::array<Vec, 4> partial{floor, floor, floor, floor};
    for (size_t at = start; at < start + Count; at += 4 * kLanes) {
      unroll<4>([&](auto i)
                    TP_INLINE { partial[i] = larger(partial[i], vector(at + i * kLanes)); });
    }
    return larger(larger(partial[0], partial[1]), larger(partial[2], partial[3]));
  }
};

// Calls `search` with the batch's values as an Ordered.
template <class Search>
void withOrdering(const AxisBatch& batch, Search search) {
  const DType carrier = carrierOf(batch.type);
  const size_t count = batch.outer * batch.count * batch.inner;
  const Buffer<uint64_t> carried(carrier == batch.type ? 0 : count);
  if (carrier != batch.type) cast(batch.type, batch.values, carrier, carried.data(), count);
  const void* const values = carrier == batch.type ? batch.values : carried.data();
  const auto as = [&]<class T>(T, uint64_t reversal, uint64_t always) {
    using Bits = typename Ordered<T>::Bits;
    search(Ordered<T>{static_cast<const T*>(values),
                      static_cast<Bits>((batch.smallest ? reversal : 0) ^ always)});
  };
  constexpr uint64_t kAll = ~uint64_t{0};
  constexpr uint64_t kSign = uint64_t{1} << 63;
  switch (carrier) {
    case DType::Float32: return as(float{}, kSign >> 32, 0);
    case DType::Float64: return as(double{}, kSign, 0);
    case DType::Int32: return as(int32_t{}, kAll, 0);
    default: return as(int64_t{}, kAll, carrier == DType::Uint64 ? kSign : 0);
  }
}

}  // namespace tensorpress
