#include "runtime/build.h"

namespace tensorpress::runtime {
namespace {

std::string_view plainDomain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

template <class Message>
std::string keyOf(const Message& message, const std::string& name) {
  return format("{}\n{}\n{}", {plainDomain(message.domain), name, message.overload});
}

// ONNX asks for sorted nodes, but editors leave them in any order, and onnxruntime takes that.
void sortNodes(Graph& graph) {
  // `ranAt` serves as the mark.
  enum Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Node*> pending(graph.nodes.rbegin(), graph.nodes.rend());
  graph.nodes.clear();
  while (!pending.empty()) {
    Node* const node = pending.back();
    if (node->ranAt != kNew) {
      pending.pop_back();
      if (std::exchange(node->ranAt, kDone) == kOpen) graph.nodes.push_back(node);
      continue;
    }
    node->ranAt = kOpen;
    node->forEachInput([&](const Value* value) {
      Node* const earlier = value->graph == &graph ? value->producer : nullptr;
      if (earlier == nullptr || earlier->ranAt == kDone) return;
      if (earlier->ranAt == kOpen)
        fail(Fault::Corrupt, "the graph has a cycle through {}", {node->description()});
      pending.push_back(earlier);
    });
  }
  for (Node* const node : graph.nodes) node->ranAt = 0;
}

}  // namespace

struct Builder::Scope {
  Graph* graph = nullptr;
  const Scope* outer = nullptr;
  std::span<const onnx::Opset> opsets;
  // Within a function: the attributes of its call, then its defaults.
  std::span<const onnx::Attribute> arguments;
  int depth = 0;
  std::map<std::string, Value*> values;

  void declare(const std::string& name, Value* value) {
    if (!values.emplace(name, value).second)
      fail(Fault::Corrupt, "the graph defines \"{}\" twice", {name});
  }

  [[nodiscard]] Value* find(const std::string& name) const {
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr)
      fail(Fault::Corrupt, "the graph uses \"{}\", but does not define it", {name});
    return outer->find(name);
  }

  [[nodiscard]] Scope inner() const {
    if (depth >= kDeepestNesting)
      fail(Fault::Limit, "subgraphs and functions are nested over {} deep", {kDeepestNesting});
    return {graph, this, opsets, arguments, depth + 1};
  }
};

Builder::Builder(const onnx::Model& model) {
  for (const onnx::Function& function : model.functions)
    functions_[keyOf(function, function.name)] = &function;
  const Graph& main = *buildGraph(*model.graph, {.opsets = model.opsets, .depth = -1});
  for (Value* const input : main.inputs) input->isModelInput = true;
  for (Value* const output : main.outputs) output->isModelOutput = true;
  program_->outputs = model.graph->outputs;
  if (main.outputs.empty()) fail(Fault::Corrupt, "the graph has no outputs");
}

std::unique_ptr<Program> Builder::load() {
  for (auto& [value, data] : stored_) value->tensor = data->tensor();
  stored_.clear();
  return std::move(program_);
}

Value* Builder::newValue(Graph* graph) {
  if (program_->values.size() >= 8 * kMostNodes)
    fail(Fault::Limit, "the graph has over {} values", {8 * kMostNodes});
  return &program_->values.emplace_back(Value{graph});
}

Node& Builder::newNode(const Scope& scope) {
  if (program_->nodes.size() >= kMostNodes)
    fail(Fault::Limit, "the graph has over {} nodes", {kMostNodes});
  return program_->nodes.emplace_back(Node{scope.graph});
}

Graph* Builder::buildGraph(const onnx::Graph& given, const Scope& outer) {
  if (given.hasSparseInitializers) program_->lacking.emplace_back("sparse initializers");
  Scope scope = outer.inner();
  Graph& graph = program_->graphs.emplace_back();
  scope.graph = &graph;
  for (const auto& data : given.initializers) {
    Value* const value = newValue(&graph);
    *value = {.graph = &graph, .type = data->type, .isConstant = true};
    // Of two with one name, the last counts.
    scope.values[data->name] = value;
    stored_.emplace_back(value, data);
  }
  for (const onnx::ValueInfo& input : given.inputs) {
    // Old models list their weights among their inputs.
    if (const auto known = scope.values.find(input.name);
        known != scope.values.end() && known->second->isConstant)
      continue;
    graph.inputs.push_back(newValue(&graph));
    graph.inputs.back()->type = input.type;
    scope.declare(input.name, graph.inputs.back());
    if (scope.depth == 0) program_->inputs.push_back(input);
  }
  addNodes(given.nodes, scope);
  for (const onnx::ValueInfo& output : given.outputs) {
    graph.outputs.push_back(scope.find(output.name));
    if (graph.outputs.back() == nullptr)
      fail(Fault::Corrupt, "a graph gives \"{}\", which its function was not given", {output.name});
  }
  sortNodes(graph);
  return &graph;
}

void Builder::addNodes(std::span<const onnx::Node> nodes, Scope& scope) {
  for (const onnx::Node& node : nodes) {
    for (const std::string& name : node.outputs)
      if (!name.empty()) scope.declare(name, newValue(scope.graph));
  }
  for (const onnx::Node& node : nodes) addNode(node, scope);
}

void Builder::addNode(const onnx::Node& given, const Scope& scope) {
  Node& node = newNode(scope);
  const std::string_view domain = plainDomain(given.domain);
  node.name = given.name;
  node.type = domain.empty() ? given.type : format("{}.{}", {domain, given.type});
  for (const std::string& name : given.inputs)
    node.inputs.push_back(name.empty() ? nullptr : scope.find(name));
  while (!node.inputs.empty() && node.inputs.back() == nullptr) node.inputs.pop_back();
  for (const std::string& name : given.outputs)
    node.outputs.push_back(name.empty() ? newValue(scope.graph) : scope.find(name));
  if (node.outputs.empty()) fail(Fault::Corrupt, "{} has no outputs", {node.description()});
  for (const onnx::Attribute& attribute : given.attributes) {
    const auto argument =
        std::ranges::find(scope.arguments, attribute.reference, &onnx::Attribute::name);
    if (!attribute.reference.empty() && argument == scope.arguments.end()) continue;
    node.attributes.push_back(attribute.reference.empty() ? attribute : *argument);
    node.attributes.back().name = attribute.name;
  }

  node.op = ops::findOperator(domain, given.type);
  // A model may carry a function for an operator that we have, and ours is faster.
  if (const auto function = functions_.find(keyOf(given, given.type));
      function != functions_.end() && node.op == nullptr)
    return expand(*function->second, node, scope);
  for (const onnx::Opset& opset : scope.opsets)
    if (plainDomain(opset.domain).empty())
      node.opset = static_cast<int>(std::clamp<int64_t>(opset.version, 0, INT32_MAX));
  if (domain.empty() && (node.opset < kOldestOpset || node.opset > kNewestOpset))
    program_->lacking.push_back(
        format("opset {} (it has {} to {})", {node.opset, kOldestOpset, kNewestOpset}));
  if (node.is("Constant")) return makeConstant(node);
  const auto addBody = [&](std::string_view name) {
    const auto* const attribute = node.call().attribute(name);
    if (attribute == nullptr || !attribute->graph)
      fail(Fault::Corrupt, "{} has no {}", {node.description(), name});
    node.bodies.push_back(buildGraph(*attribute->graph, scope));
  };
  if (node.is("If")) addBody("then_branch");
  if (node.is("If")) addBody("else_branch");
  if (node.is("Loop")) addBody("body");
  if (!node.bodies.empty()) node.attributes.clear();
  for (Value* const output : node.outputs) output->producer = &node;
  scope.graph->nodes.push_back(&node);
}

void Builder::expand(const onnx::Function& function, const Node& call, const Scope& outer) {
  std::vector<onnx::Attribute> arguments = call.attributes;
  for (const onnx::Attribute& usual : function.defaults) arguments.push_back(usual);
  Scope scope = outer.inner();
  scope.outer = nullptr;
  scope.arguments = arguments;
  if (!function.opsets.empty()) scope.opsets = function.opsets;
  for (size_t i = 0; i < function.inputs.size(); ++i)
    scope.declare(function.inputs[i], call.input(i));
  addNodes(function.nodes, scope);
  if (call.outputs.size() > function.outputs.size())
    fail(Fault::Corrupt, "{} has more outputs than its function", {call.description()});
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    Node& copy = newNode(scope);
    copy = {scope.graph,  ops::findOperator("", "Identity"), call.name,        call.type,
            kNewestOpset, {scope.find(function.outputs[i])}, {call.outputs[i]}};
    call.outputs[i]->producer = &copy;
    scope.graph->nodes.push_back(&copy);
  }
}

void Builder::makeConstant(Node& node) {
  if (node.attributes.size() != 1 || node.outputs.size() != 1)
    fail(Fault::Corrupt, "{} must have one value", {node.description()});
  Value& value = *node.outputs[0];
  const onnx::Attribute attribute = std::move(node.attributes[0]);
  value.isConstant = true;
  if (attribute.tensor) {
    value.type = attribute.tensor->type;
    stored_.emplace_back(&value, attribute.tensor);
    return;
  }
  const bool isFloat = attribute.name.starts_with("value_float");
  if (!isFloat && !attribute.name.starts_with("value_int"))
    program_->lacking.push_back(format("Constant with {}", {attribute.name}));
  value.type = isFloat ? onnx::kFloat : onnx::kInt64;
  value.tensor = isFloat ? Tensor::vector(attribute.floats) : Tensor::vector(attribute.integers);
  if (!attribute.name.ends_with('s'))
    value.tensor =
        value.tensor.count() > 0 ? value.tensor.at(0, 0) : Tensor::scalar(0, value.tensor.type());
}

}  // namespace tensorpress::runtime
