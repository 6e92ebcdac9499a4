// An operator is one function and one line of its family's table.
#pragma once

#include "kernels/layer.h"
#include "onnx/model.h"

namespace tensorpress::ops {

// What a node keeps from run to run: packed weights, or its attributes in the form that it needs.
class State {
 public:
  virtual ~State() = default;
  // Set where the node does no more than this. The passes can then merge its neighbours into it.
  std::unique_ptr<Layer> layer;
  std::optional<Activation> activation;
  int leastRank = 0;  // of an activation's result, from the constants that it took in
};

// Weights that a graph makes from 8-bit codes: (codes - zero) × each of the factors. All are
// broadcast to one shape.
struct ScaledCodes {
  Tensor codes, zero;
  std::vector<Tensor> factors;
};

// One run of one node.
class Call {
 public:
  std::span<const onnx::Attribute> attributes;
  int opset = 0;
  int variant = 0;  // that of the Operator
  // As the model declares them: of the first input, and of the first output.
  onnx::Type inputType = onnx::kUndefined, outputType = onnx::kUndefined;
  std::span<Tensor> inputs, outputs;
  uint32_t wantedOutputs = 0;  // as bits
  State* state = nullptr;
  // Only while constant weights are prepared. With `codes`, they stand for the second input.
  PanelPool* pool = nullptr;
  const ScaledCodes* codes = nullptr;

  [[nodiscard]] bool has(size_t index) const { return index < inputs.size() && inputs[index]; }
  // Throws for one that is absent.
  const Tensor& operator[](size_t index) const;
  [[nodiscard]] const Tensor& optional(size_t index) const;
  // For an operator that may write over its input.
  Tensor take(size_t index);

  [[nodiscard]] bool wants(size_t output) const { return (wantedOutputs >> output & 1) != 0; }
  // The first output is the function's result.
  void give(size_t output, Tensor value) const;
  // That of the first output while the model runs.
  [[nodiscard]] DType type() const;

  [[nodiscard]] const onnx::Attribute* attribute(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t usual = 0) const;
  [[nodiscard]] bool flag(std::string_view name, bool usual = false) const;
  [[nodiscard]] float real(std::string_view name, float usual = 0) const;
  [[nodiscard]] std::string_view text(std::string_view name, std::string_view usual = "") const;
  [[nodiscard]] std::span<const int64_t> integers(std::string_view name) const;
  // A list that later opsets moved from an attribute to an input.
  [[nodiscard]] Integers list(size_t input, std::string_view name) const;
};

struct Operator {
  const char* name;
  // A letter for each input, then ">", then one for each output. "*" repeats the last.
  //   inputs    A: any type   N: any but uint64   F: float32 or halves   Q: any, and 4-bit
  //   constants
  //             S: as F, and bytes too
  //             Small letters are optional, and "-" is not supported.
  //   outputs   a digit: as that input   b: bool   f: float32   i: int32   l: int64   u: uint8
  // An attribute that names a type overrides the first output's.
  const char* signature;
  // All that are supported, apart by spaces. "name=a|b" allows only these values.
  const char* attributes;
  Tensor (*run)(Call&);
  int variant = 0;  // tells apart the operators that share a function
  // Makes the State, or null where none suits. It may read only the inputs that are `weights`, as
  // bits. Where those are constants, it is called once, and else before each run.
  std::unique_ptr<State> (*prepare)(const Call&) = nullptr;
  uint32_t weights = 0;
};

// Null for one that we lack. `domain` is empty for ONNX's own.
const Operator* findOperator(std::string_view domain, std::string_view name);

// What the passes put in place of several nodes.
const Operator& fusedOperator(std::string_view name);

// For the random operators that have no seed of their own.
void seedGenerators(uint64_t seed);

struct Family {
  const char* domain;
  std::span<const Operator> operators;
};
std::span<const Family> allFamilies();

}  // namespace tensorpress::ops
