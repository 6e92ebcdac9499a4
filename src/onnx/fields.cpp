#include "onnx/fields.h"

#include <charconv>

#include "base/memory.h"

namespace tensorpress::onnx {
namespace {

// So that one switch serves all kinds of message.
constexpr uint64_t keyOf(Kind kind, uint32_t field) {
  return uint64_t{field} << 4 | static_cast<uint64_t>(kind);
}

// A second one would replace the first, to which the list of external tensors may point.
template <class T>
T* made(std::shared_ptr<T>& place) {
  if (place)
    fail(Fault::Corrupt, "the model is damaged: it has a graph or a tensor twice in one place");
  place = std::make_shared<T>();
  return place.get();
}

std::string* textOf(Message message, uint32_t field) {
  switch (keyOf(message.kind, field)) {
    case keyOf(Kind::Opset, 1): return &message.as<Opset>().domain;
    case keyOf(Kind::Function, 1): return &message.as<Function>().name;
    case keyOf(Kind::Function, 4): return &message.as<Function>().inputs.emplace_back();
    case keyOf(Kind::Function, 5): return &message.as<Function>().outputs.emplace_back();
    case keyOf(Kind::Function, 10): return &message.as<Function>().domain;
    case keyOf(Kind::Function, 13): return &message.as<Function>().overload;
    case keyOf(Kind::Node, 1): return &message.as<Node>().inputs.emplace_back();
    case keyOf(Kind::Node, 2): return &message.as<Node>().outputs.emplace_back();
    case keyOf(Kind::Node, 3): return &message.as<Node>().name;
    case keyOf(Kind::Node, 4): return &message.as<Node>().type;
    case keyOf(Kind::Node, 7): return &message.as<Node>().domain;
    case keyOf(Kind::Node, 8): return &message.as<Node>().overload;
    case keyOf(Kind::Attribute, 1): return &message.as<Attribute>().name;
    case keyOf(Kind::Attribute, 4):
    case keyOf(Kind::Attribute, 9): return &message.as<Attribute>().texts.emplace_back();
    case keyOf(Kind::Attribute, 21): return &message.as<Attribute>().reference;
    case keyOf(Kind::Tensor, 8): return &message.as<TensorData>().name;
    case keyOf(Kind::ExternalEntry, 1): return &message.as<TensorData>().entryKey;
    case keyOf(Kind::ValueInfo, 1): return &message.as<ValueInfo>().name;
    case keyOf(Kind::Dimension, 2): return &message.as<Dimension>().name;
    default: return nullptr;
  }
}

Integers* listOf(Message message, uint32_t field) {
  switch (keyOf(message.kind, field)) {
    case keyOf(Kind::Attribute, 3):
    case keyOf(Kind::Attribute, 8): return &message.as<Attribute>().integers;
    case keyOf(Kind::Tensor, 1): return &message.as<TensorData>().sizes;
    case keyOf(Kind::Tensor, 5):
    case keyOf(Kind::Tensor, 7):
    case keyOf(Kind::Tensor, 11): return &message.as<TensorData>().varints;
    default: return nullptr;
  }
}

void appendVarints(const std::string& bytes, Integers& list) {
  uint64_t value = 0;
  int bits = 0;
  for (const char byte : bytes) {
    if (bits > 63) break;
    value |= static_cast<uint64_t>(byte & 127) << bits;
    bits = (byte & 128) != 0 ? bits + 7 : 0;
    if (bits == 0) list.push_back(static_cast<int64_t>(std::exchange(value, 0)));
  }
  if (bits > 0) fail(Fault::Corrupt, "the model is damaged: a list of numbers runs on too far");
}

void setExternalEntry(TensorData& tensor, const std::string& value) {
  if (tensor.entryKey == "location") tensor.location = value;
  if (tensor.entryKey != "offset") return;
  const char* const end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, tensor.offset);
  if (error != std::errc() || stop != end || tensor.offset > INT64_MAX)
    fail(Fault::Corrupt, "the tensor \"{}\" has the offset \"{}\"", {tensor.name, value});
}

}  // namespace

Message openMessage(Message parent, uint32_t field) {
  switch (keyOf(parent.kind, field)) {
    case keyOf(Kind::Model, 7): return {Kind::Graph, made(parent.as<Model>().graph)};
    case keyOf(Kind::Model, 8): return {Kind::Opset, &parent.as<Model>().opsets.emplace_back()};
    case keyOf(Kind::Model, 25):
      return {Kind::Function, &parent.as<Model>().functions.emplace_back()};
    case keyOf(Kind::Function, 7): return {Kind::Node, &parent.as<Function>().nodes.emplace_back()};
    case keyOf(Kind::Function, 9):
      return {Kind::Opset, &parent.as<Function>().opsets.emplace_back()};
    case keyOf(Kind::Function, 11):
      return {Kind::Attribute, &parent.as<Function>().defaults.emplace_back()};
    case keyOf(Kind::Graph, 1): return {Kind::Node, &parent.as<Graph>().nodes.emplace_back()};
    case keyOf(Kind::Graph, 5):
      return {Kind::Tensor, made(parent.as<Graph>().initializers.emplace_back())};
    case keyOf(Kind::Graph, 11):
      return {Kind::ValueInfo, &parent.as<Graph>().inputs.emplace_back()};
    case keyOf(Kind::Graph, 12):
      return {Kind::ValueInfo, &parent.as<Graph>().outputs.emplace_back()};
    case keyOf(Kind::Graph, 15): parent.as<Graph>().hasSparseInitializers = true; return {};
    case keyOf(Kind::Node, 5):
      return {Kind::Attribute, &parent.as<Node>().attributes.emplace_back()};
    case keyOf(Kind::Attribute, 5): return {Kind::Tensor, made(parent.as<Attribute>().tensor)};
    case keyOf(Kind::Attribute, 6): return {Kind::Graph, made(parent.as<Attribute>().graph)};
    case keyOf(Kind::Tensor, 13): return {Kind::ExternalEntry, parent.object};
    case keyOf(Kind::ValueInfo, 2): return {Kind::Type, parent.object};
    case keyOf(Kind::Type, 1): return {Kind::TensorType, parent.object};
    // A sequence, a map, a sparse tensor or an optional.
    case keyOf(Kind::Type, 4):
    case keyOf(Kind::Type, 5):
    case keyOf(Kind::Type, 8):
    case keyOf(Kind::Type, 9): parent.as<ValueInfo>().isTensor = false; return {};
    case keyOf(Kind::TensorType, 2):
      parent.as<ValueInfo>().hasShape = true;
      return {Kind::Shape, parent.object};
    case keyOf(Kind::Shape, 1):
      return {Kind::Dimension, &parent.as<ValueInfo>().shape.emplace_back()};
    default: return {};
  }
}

Payload payloadOf(Message message, uint32_t field) {
  // As floats, as raw bytes and as doubles.
  if (message.kind == Kind::Tensor && (field == 4 || field == 9 || field == 10))
    return Payload::Data;
  // These two have only messages, and what is large and of no use here.
  return message.kind == Kind::Model || message.kind == Kind::Graph ? Payload::Ignored
                                                                    : Payload::Kept;
}

void setInteger(Message message, uint32_t field, int64_t value) {
  if (Integers* const list = listOf(message, field)) return list->push_back(value);
  switch (keyOf(message.kind, field)) {
    case keyOf(Kind::Opset, 2): message.as<Opset>().version = value; break;
    case keyOf(Kind::Tensor, 2): message.as<TensorData>().type = typeNumbered(value); break;
    case keyOf(Kind::Tensor, 14): message.as<TensorData>().isExternal = value == 1; break;
    case keyOf(Kind::TensorType, 1): message.as<ValueInfo>().type = typeNumbered(value); break;
    case keyOf(Kind::Dimension, 1): message.as<Dimension>().size = value; break;
    default: break;
  }
}

void setBytes(Message message, uint32_t field, const std::string& bytes) {
  if (std::string* const text = textOf(message, field)) {
    *text = bytes;
  } else if (Integers* const list = listOf(message, field)) {
    appendVarints(bytes, *list);
  } else if (payloadOf(message, field) == Payload::Data) {
    message.as<TensorData>().fixedWidth += bytes;
  } else if (message.kind == Kind::ExternalEntry && field == 2) {
    setExternalEntry(message.as<TensorData>(), bytes);
  } else if (message.kind == Kind::Attribute && (field == 2 || field == 7)) {
    for (size_t at = 0; at + 4 <= bytes.size(); at += 4)
      message.as<Attribute>().floats.push_back(load<float>(&bytes[at]));
  }
}

}  // namespace tensorpress::onnx
