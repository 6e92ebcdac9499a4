#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tensorpress {

// In the order of DTYPES in js/tensor/dtype.ts.
enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  Uint8,
  Uint16,
  Uint32,
  Uint64,
  Float16,
  BFloat16,
  Float32,
  Float64
};

constexpr size_t itemSize(DType type) {
  return std::array<uint8_t, 13>{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8}[static_cast<size_t>(type)];
}

constexpr bool isFloat(DType type) { return type >= DType::Float16; }

// The narrowest of int32, int64, uint64, float32 and float64 that holds every value of `type`.
constexpr DType carrierOf(DType type) {
  if (type == DType::Uint32) return DType::Int64;
  if (itemSize(type) == 8) return type;
  return isFloat(type) ? DType::Float32 : DType::Int32;
}

}  // namespace tensorpress
