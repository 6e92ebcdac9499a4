#include "base/memory.h"
#include "onnx/model.h"

namespace tensorpress::onnx {
namespace {

bool hasNibbles(Type type) { return type == kInt4 || type == kUint4; }

Tensor widenNibbles(const uint8_t* bytes, Type type, const Shape& shape) {
  Tensor codes(type == kInt4 ? DType::Int8 : DType::Uint8, shape);
  const uint8_t sign = type == kInt4 ? 8 : 0;
  for (size_t i = 0, count = codes.bytes(); i < count; ++i)
    codes.data<uint8_t>()[i] =
        static_cast<uint8_t>(((bytes[i / 2] >> i % 2 * 4 & 15) ^ sign) - sign);
  return codes;
}

}  // namespace

Type typeNumbered(int64_t number) {
  return number >= 0 && number < kUnknown ? static_cast<Type>(number) : kUnknown;
}

std::optional<DType> dtypeOf(Type type) {
  using enum DType;
  constexpr std::array<std::optional<DType>, 17> kTypes{{{},
                                                         Float32,
                                                         Uint8,
                                                         Int8,
                                                         Uint16,
                                                         Int16,
                                                         Int32,
                                                         Int64,
                                                         {},
                                                         Bool,
                                                         Float16,
                                                         Float64,
                                                         Uint32,
                                                         Uint64,
                                                         {},
                                                         {},
                                                         BFloat16}};
  return type < kTypes.size() ? kTypes[type] : std::nullopt;
}

std::optional<DType> workingTypeOf(Type type) {
  if (type == kFloat16 || type == kBFloat16) return DType::Float32;
  if (hasNibbles(type)) return type == kInt4 ? DType::Int8 : DType::Uint8;
  return dtypeOf(type);
}

std::string nameOf(Type type) {
  constexpr int kString = 8;
  if (const auto dtype = dtypeOf(type)) return std::string(nameOf(*dtype));
  if (hasNibbles(type)) return type == kInt4 ? "int4" : "uint4";
  if (type == kString) return "string";
  if (type > kString && type < kBFloat16) return "complex";
  return type > kBFloat16 && type < kUint4 ? "float8" : format("number {}", {int{type}});
}

uint64_t TensorData::bytes() const {
  const auto count = static_cast<uint64_t>(Shape(sizes).count());
  return hasNibbles(type) ? (count + 1) / 2
                          : count * itemSize(dtypeOf(type).value_or(DType::Uint8));
}

Storage TensorData::takeBytes() {
  const size_t width = itemSize(dtypeOf(type).value_or(DType::Uint8));
  uint64_t stored = fixedWidth.size() + uint64_t{width} * varints.size();
  for (const Storage& piece : pieces) stored += piece.size();
  if (stored != bytes())
    fail(Fault::Corrupt, "the tensor \"{}\" has {} bytes, but {} of {} takes {}",
         {name, stored, Shape(sizes), nameOf(type), bytes()});
  const std::vector<Storage> all = std::exchange(pieces, {});
  if (all.size() == 1 && all[0].size() == stored) return all[0];
  Storage joined(stored);
  uint8_t* to = joined.data();
  for (const Storage& piece : all) to = std::copy_n(piece.data(), piece.size(), to);
  to = std::copy(fixedWidth.begin(), fixedWidth.end(), to);
  for (const int64_t value : varints)
    to = std::copy_n(reinterpret_cast<const uint8_t*>(&value), width, to);
  varints = Integers();
  return joined;
}

const Tensor& TensorData::tensor() {
  if (tensor_) return tensor_;
  const Storage stored = takeBytes();
  const Shape shape(sizes);
  const DType working = workingTypeOf(type).value_or(DType::Uint8);
  tensor_ = hasNibbles(type) ? widenNibbles(stored.data(), type, shape)
                             : Tensor(stored, dtypeOf(type).value_or(working), shape).as(working);
  return tensor_;
}

}  // namespace tensorpress::onnx
