#include "ops/operator.h"

namespace tensorpress::ops {

const Tensor& Call::operator[](size_t index) const {
  require(has(index), "its input {} is missing", index);
  return inputs[index];
}

const Tensor& Call::optional(size_t index) const {
  static const Tensor kAbsent;
  return has(index) ? inputs[index] : kAbsent;
}

Tensor Call::take(size_t index) {
  require(has(index), "its input {} is missing", index);
  return std::move(inputs[index]);
}

void Call::give(size_t output, Tensor value) const {
  if (output < outputs.size()) outputs[output] = std::move(value);
}

DType Call::type() const { return onnx::workingTypeOf(outputType).value_or(DType::Float32); }

const onnx::Attribute* Call::attribute(std::string_view name) const {
  for (const onnx::Attribute& one : attributes)
    if (one.name == name) return &one;
  return nullptr;
}

int64_t Call::integer(std::string_view name, int64_t usual) const {
  const auto* const given = attribute(name);
  if (given == nullptr) return usual;
  return given->integers.empty() ? 0 : given->integers[0];
}

bool Call::flag(std::string_view name, bool usual) const {
  return integer(name, usual ? 1 : 0) != 0;
}

float Call::real(std::string_view name, float usual) const {
  const auto* const given = attribute(name);
  if (given == nullptr) return usual;
  return given->floats.empty() ? static_cast<float>(integer(name)) : given->floats[0];
}

std::string_view Call::text(std::string_view name, std::string_view usual) const {
  const auto* const given = attribute(name);
  return given != nullptr && !given->texts.empty() ? given->texts[0] : usual;
}

std::span<const int64_t> Call::integers(std::string_view name) const {
  const auto* const given = attribute(name);
  return given != nullptr ? given->integers : std::span<const int64_t>();
}

Integers Call::list(size_t input, std::string_view name) const {
  if (has(input)) return inputs[input].integers();
  const auto given = integers(name);
  return {given.begin(), given.end()};
}

}  // namespace tensorpress::ops
