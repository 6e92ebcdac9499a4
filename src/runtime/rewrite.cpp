#include "runtime/rewrite.h"

#include <cmath>

namespace tensorpress::runtime {
namespace {

bool isWeight(const Node& node, size_t input) {
  return input < 32 && (node.op->weights >> input & 1) != 0;
}

void release(std::vector<Value*> pending) {
  while (!pending.empty()) {
    Value* const value = pending.back();
    pending.pop_back();
    if (value == nullptr || --value->uses > 0) continue;
    value->tensor = {};
    Node* const node = value->producer;
    if (node == nullptr || node->isRemoved || !node->bodies.empty() ||
        std::ranges::any_of(node->outputs, [](const Value* output) { return output->uses > 0; }))
      continue;
    node->isRemoved = true;
    node->state.reset();
    for (Value* const input : std::exchange(node->inputs, {})) pending.push_back(input);
  }
}

}  // namespace

Node* madeBy(const Value* value, std::string_view operatorName) {
  Node* const node = value != nullptr ? value->producer : nullptr;
  return node != nullptr && !node->isRemoved && node->is(operatorName) && node->outputs[0] == value
             ? node
             : nullptr;
}

Node* madeOnlyFor(const Node& user, const Value* value, std::string_view operatorName) {
  Node* const node = madeBy(value, operatorName);
  return node != nullptr && node->graph == user.graph && value->uses == 1 ? node : nullptr;
}

Tensor constantOf(const Value* value) {
  return value != nullptr && value->isConstant ? value->tensor : Tensor();
}

std::optional<Scalar> scalarOf(const Value* value) {
  const Tensor tensor = constantOf(value);
  if (!tensor || tensor.type() != DType::Float32 || tensor.count() != 1) return {};
  return Scalar{*tensor.data(), tensor.rank()};
}

Affine affineOf(Value* value) {
  const Node* const node = value->producer;
  if (node == nullptr || node->isRemoved || node->inputs.size() != 2 || !givesFloats(*node))
    return {value};
  const bool isSecond = scalarOf(node->inputs[1]).has_value();
  const auto scalar = scalarOf(node->inputs[isSecond ? 1 : 0]);
  // With these, merging two steps could turn a number into NaN.
  if (!scalar || !std::isnormal(scalar->value) || !std::isnormal(1 / scalar->value)) return {value};
  const auto [number, rank] = *scalar;
  Value* const source = node->inputs[isSecond ? 0 : 1];
  if (node->is("Add")) return {source, 1, number, rank};
  if (node->is("Mul")) return {source, number, 0, rank};
  if (node->is("Sub")) return {source, isSecond ? 1.F : -1.F, isSecond ? -number : number, rank};
  return node->is("Div") && isSecond ? Affine{source, 1 / number, 0, rank} : Affine{value};
}

bool matchEitherWay(const Node& node, FunctionRef<bool(Value*, Value*)> match) {
  return node.inputs.size() == 2 &&
         (match(node.inputs[0], node.inputs[1]) || match(node.inputs[1], node.inputs[0]));
}

bool givesFloats(const Node& node) {
  return onnx::workingTypeOf(node.outputs[0]->type) == DType::Float32;
}

void setInputs(Node& node, std::vector<Value*> inputs) {
  for (Value* const input : inputs)
    if (input != nullptr) ++input->uses;
  release(std::exchange(node.inputs, std::move(inputs)));
}

void rewrite(Node& node, const ops::Operator& op, std::vector<Value*> inputs,
             std::string_view name) {
  node.op = &op;
  node.type = std::string(name);
  setInputs(node, std::move(inputs));
}

void remove(Node& node) {
  node.isRemoved = true;
  setInputs(node, {});
}

onnx::Attribute attributeOf(const char* name, int64_t value) {
  return {.name = name, .integers = {value}};
}
onnx::Attribute attributeOf(const char* name, float value) {
  return {.name = name, .floats = {value}};
}

bool hasConstantWeights(const Node& node, uint32_t except) {
  for (size_t i = 0; i < node.inputs.size(); ++i)
    if (isWeight(node, i) && (except >> i & 1) == 0 && node.inputs[i] != nullptr &&
        !node.inputs[i]->isConstant)
      return false;
  return node.op->prepare != nullptr && !node.state;
}

std::unique_ptr<ops::State> prepare(const Node& node, PanelPool& pool,
                                    const ops::ScaledCodes* codes) {
  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value* const input : node.inputs) inputs.push_back(constantOf(input));
  if (codes != nullptr) inputs[1] = codes->codes;
  ops::Call call = node.call();
  call.inputs = inputs;
  call.pool = &pool;
  call.codes = codes;
  std::unique_ptr<ops::State> state;
  withinNode(node, [&] { state = node.op->prepare(call); });
  return state;
}

void adopt(Node& node, std::unique_ptr<ops::State> state) {
  if (!state) return;
  node.state = std::move(state);
  if (node.state->layer || node.state->activation)
    return rewrite(node, ops::fusedOperator(node.state->layer ? "Layer" : "Activation"),
                   {node.inputs[0]}, node.type);
  std::vector<Value*> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i)
    if (isWeight(node, i)) inputs[i] = nullptr;
  setInputs(node, std::move(inputs));
}

void execute(const Node& node, std::vector<Tensor>& arguments, std::vector<Tensor>& results) {
  results.resize(node.outputs.size());
  ops::Call call = node.call();
  call.inputs = arguments;
  call.outputs = results;
  withinNode(node, [&] {
    const auto own =
        call.state == nullptr && node.op->prepare != nullptr ? node.op->prepare(call) : nullptr;
    if (own) call.state = own.get();
    results[0] = node.op->run(call);
  });
  arguments.clear();
}

}  // namespace tensorpress::runtime
