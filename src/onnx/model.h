// What running a model needs of ONNX's messages, as they were read.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tensor/tensor.h"

namespace tensorpress::onnx {

// TensorProto.DataType. Only the numbers that the code names are here.
enum Type : uint8_t {
  kUndefined = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kUint64 = 13,
  kBFloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
  kUnknown = 255,
};

Type typeNumbered(int64_t number);
std::string nameOf(Type type);
// Absent for strings, and for floats and integers of fewer than 8 bits.
std::optional<DType> dtypeOf(Type type);
// What it is while a model runs: halves are float32, and nibbles are bytes.
std::optional<DType> workingTypeOf(Type type);

struct TensorData {
  std::string name;
  Type type = kUndefined;
  Integers sizes;
  // The values are in one of these.
  std::vector<Storage> pieces;
  std::string fixedWidth;
  Integers varints;

  // For external data.
  bool isExternal = false;
  std::string location;
  uint64_t offset = 0;
  std::string entryKey;  // of the entry that is being read

  [[nodiscard]] uint64_t bytes() const;
  // In its working type. The first call gives up the stored form.
  const Tensor& tensor();

 private:
  Storage takeBytes();
  Tensor tensor_;
};

struct Graph;

struct Attribute {
  std::string name;
  // In a function: the attribute of the call that this one takes its value from.
  std::string reference;
  // One value is a list of one. Some writers leave it out where it is zero.
  Integers integers;
  std::vector<float> floats;
  std::vector<std::string> texts;
  std::shared_ptr<TensorData> tensor;
  std::shared_ptr<Graph> graph;
};

struct Node {
  std::string name, type, domain, overload;
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> attributes;
};

struct Dimension {
  int64_t size = -1;  // Negative where it may vary.
  std::string name;
};

struct ValueInfo {
  std::string name;
  Type type = kUndefined;
  bool isTensor = true;
  bool hasShape = false;
  std::vector<Dimension> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<TensorData>> initializers;
  std::vector<ValueInfo> inputs, outputs;
  bool hasSparseInitializers = false;
};

struct Opset {
  std::string domain;
  int64_t version = 0;
};

struct Function {
  std::string name, domain, overload;
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  std::vector<Opset> opsets;
};

struct Model {
  std::shared_ptr<Graph> graph;
  std::vector<Opset> opsets;
  std::vector<Function> functions;
  // Those whose data is in other files.
  std::vector<TensorData*> external;
};

}  // namespace tensorpress::onnx
