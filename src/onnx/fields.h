// The part of onnx.proto that we read: what each field of each message becomes.
#pragma once

#include "onnx/model.h"

namespace tensorpress::onnx {

enum class Kind : uint8_t {
  None,
  Model,
  Opset,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  ExternalEntry,  // It fills a TensorData.
  ValueInfo,
  // These three fill a ValueInfo.
  Type,
  TensorType,
  Shape,
  Dimension,
};

// A message that is being read, and the struct that it fills.
struct Message {
  Kind kind = Kind::None;
  void* object = nullptr;

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(object);
  }
};

// Kind::None for a field that is no message that we read.
Message openMessage(Message parent, uint32_t field);

enum class Payload : uint8_t { Ignored, Kept, Data };
Payload payloadOf(Message message, uint32_t field);

void setInteger(Message message, uint32_t field, int64_t value);
// A string, a packed list, or one number of a fixed width.
void setBytes(Message message, uint32_t field, const std::string& bytes);

}  // namespace tensorpress::onnx
