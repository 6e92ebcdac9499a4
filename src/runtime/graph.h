// A model with its names resolved: nodes that point to their values. The passes rewrite it, and a
// Session runs it.
#pragma once

#include <deque>

#include "ops/operator.h"

namespace tensorpress::runtime {

struct Graph;
struct Node;

struct Value {
  Graph* graph = nullptr;
  Node* producer = nullptr;
  onnx::Type type = onnx::kUnknown;
  // Always there for a constant, and else while it is needed.
  Tensor tensor;
  bool isConstant = false;
  bool isModelInput = false;
  bool isModelOutput = false;
  // Nodes that read it, and graphs that give it.
  size_t uses = 0;
  // What stands for it from now on, once a pass has found the two to be the same.
  Value* replacement = nullptr;

  // It depends only on the shapes of other values, so it is kept until one of those changes.
  bool isKept = false;
  uint64_t changedAt = 0;
};

struct Node {
  Graph* graph = nullptr;
  // Null for an operator that we lack.
  const ops::Operator* op = nullptr;
  // As in the model, for messages.
  std::string name, type;
  int opset = 0;
  // Null stands for one that is absent.
  std::vector<Value*> inputs, outputs;
  std::vector<onnx::Attribute> attributes;
  // If's two branches, or Loop's body.
  std::vector<Graph*> bodies;
  std::unique_ptr<ops::State> state;
  bool isRemoved = false;

  // The values that no later node needs.
  std::vector<Value*> lastUses;
  uint32_t wantedOutputs = 0;
  bool isKept = false;
  uint64_t ranAt = 0;

  [[nodiscard]] bool is(std::string_view operatorName) const {
    return op != nullptr && operatorName == op->name;
  }
  [[nodiscard]] Value* input(size_t index) const {
    return index < inputs.size() ? inputs[index] : nullptr;
  }
  // With its attributes, but no tensors.
  [[nodiscard]] ops::Call call() const;
  [[nodiscard]] std::string description() const;

  // Visits what it reads, in its bodies too.
  void forEachInput(FunctionRef<void(Value*)> visit) const;
};

struct Graph {
  std::vector<Value*> inputs, outputs;
  std::vector<Node*> nodes;  // each after those that it reads

  // Those of the bodies too, each before the node that has it.
  void forEachNode(FunctionRef<void(Node&)> visit) const;
};

// Owns all of them.
struct Program {
  std::deque<Value> values;
  std::deque<Node> nodes;
  std::deque<Graph> graphs;
  std::vector<onnx::ValueInfo> inputs, outputs;

  // What the runtime lacks for this model, as far as that is known yet.
  std::vector<std::string> lacking;

  Graph& main() { return graphs.front(); }
};

// Adds the node's description to the error of `work`, and names a lack of memory.
void withinNode(const Node& node, FunctionRef<void()> work);

}  // namespace tensorpress::runtime
