#include "runtime/graph.h"

namespace tensorpress::runtime {

ops::Call Node::call() const {
  const auto typeOf = [](const Value* value) {
    return value != nullptr ? value->type : onnx::kUndefined;
  };
  return {.attributes = attributes,
          .opset = opset,
          .variant = op != nullptr ? op->variant : 0,
          .inputType = typeOf(input(0)),
          .outputType = typeOf(outputs[0]),
          .wantedOutputs = wantedOutputs,
          .state = state.get()};
}

std::string Node::description() const {
  return name.empty() ? type : format("{} \"{}\"", {type, name});
}

void Node::forEachInput(FunctionRef<void(Value*)> visit) const {
  for (Value* const value : inputs)
    if (value != nullptr) visit(value);
  for (const Graph* const body : bodies) {
    for (const Node* const node : body->nodes)
      if (!node->isRemoved) node->forEachInput(visit);
    for (Value* const value : body->outputs) visit(value);
  }
}

void Graph::forEachNode(FunctionRef<void(Node&)> visit) const {
  for (Node* const node : nodes) {
    for (const Graph* const body : node->bodies) body->forEachNode(visit);
    if (!node->isRemoved) visit(*node);
  }
}

void withinNode(const Node& node, FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error.fault, "{}: {}", {node.description(), error.message});
  } catch (const std::exception&) {
    fail(Fault::Limit, "{}: it does not fit in wasm memory", {node.description()});
  }
}

}  // namespace tensorpress::runtime
