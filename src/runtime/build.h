#pragma once

#include "runtime/graph.h"

namespace tensorpress::runtime {

constexpr int kOldestOpset = 7;
constexpr int kNewestOpset = 29;
// Both count what local functions expand to.
constexpr size_t kMostNodes = 500'000;
constexpr int kDeepestNesting = 32;

// Resolves the names, expands the local functions, and sorts the nodes. The constants have their
// types, but no tensors until `load` is called.
class Builder {
 public:
  explicit Builder(const onnx::Model& model);

  [[nodiscard]] Program& program() const { return *program_; }
  std::unique_ptr<Program> load();

 private:
  struct Scope;
  Graph* buildGraph(const onnx::Graph& given, const Scope& outer);
  void addNodes(std::span<const onnx::Node> nodes, Scope& scope);
  void addNode(const onnx::Node& given, const Scope& scope);
  void expand(const onnx::Function& function, const Node& call, const Scope& outer);
  void makeConstant(Node& node);
  Value* newValue(Graph* graph);
  Node& newNode(const Scope& scope);

  std::map<std::string, const onnx::Function*> functions_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  std::vector<std::pair<Value*, std::shared_ptr<onnx::TensorData>>> stored_;
};

// Gives each value its type. Throws Fault::Unsupported, with all that the runtime lacks for this
// model.
void checkSupport(Program& program);

}  // namespace tensorpress::runtime
