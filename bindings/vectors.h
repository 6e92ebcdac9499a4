// A std::vector crosses as a copy in a typed array. That suits a figure for each row or column.
#pragma once

#include <emscripten/bind.h>

#include <vector>

namespace tensorpress {

EMSCRIPTEN_DECLARE_VAL_TYPE(Float32Array);
EMSCRIPTEN_DECLARE_VAL_TYPE(Float64Array);
EMSCRIPTEN_DECLARE_VAL_TYPE(Int8Array);
EMSCRIPTEN_DECLARE_VAL_TYPE(Int32Array);

}  // namespace tensorpress

namespace emscripten::internal {

template <>
struct TypeID<std::vector<float>> : TypeID<tensorpress::Float32Array> {};
template <>
struct TypeID<std::vector<double>> : TypeID<tensorpress::Float64Array> {};
template <>
struct TypeID<std::vector<int32_t>> : TypeID<tensorpress::Int32Array> {};
template <>
struct TypeID<std::vector<int8_t>> : TypeID<tensorpress::Int8Array> {};

template <class T>
  requires std::is_arithmetic_v<T>
struct BindingType<std::vector<T>> {
  using WireType = BindingType<val>::WireType;

  template <class Policy>
  static WireType toWireType(const std::vector<T>& values, Policy /*policy*/) {
    const val view(typed_memory_view(values.size(), values.data()));
    return BindingType<val>::toWireType(view.call<val>("slice"), rvp::default_tag{});
  }

  static std::vector<T> fromWireType(WireType array) {
    return convertJSArrayToNumberVector<T>(BindingType<val>::fromWireType(array));
  }
};

}  // namespace emscripten::internal
