#include "runtime/passes.h"

namespace tensorpress::runtime {
namespace {

// Fewer codes take little memory as floats.
constexpr int64_t kFewestCodesToKeep = 4096;

void useReplacements(std::vector<Value*>& values) {
  for (Value*& value : values)
    if (value != nullptr && value->replacement != nullptr) value = value->replacement;
}

}  // namespace

void bypassIdentity(Node& node, PanelPool& /*pool*/) {
  useReplacements(node.inputs);
  for (Graph* const body : node.bodies) useReplacements(body->outputs);
  if (!node.bodies.empty()) return;
  const bool isUnused =
      std::ranges::all_of(node.outputs, [](const Value* output) { return output->uses == 0; });
  // The model's own outputs keep their nodes.
  Value& output = *node.outputs[0];
  if (!isUnused && (!node.is("Identity") || output.isModelOutput)) return;
  if (!isUnused) {
    output.replacement = node.inputs[0];
    output.replacement->uses += std::exchange(output.uses, 0);
  }
  remove(node);
}

void foldConstants(Node& node, PanelPool& /*pool*/) {
  const auto isKnown = [](const Value* input) { return input == nullptr || input->isConstant; };
  if (!node.bodies.empty() || node.type.starts_with("Random") ||
      !std::ranges::all_of(node.inputs, isKnown))
    return;
  std::vector<Tensor> arguments;
  std::vector<Tensor> results;
  arguments.reserve(node.inputs.size());
  for (const Value* const input : node.inputs) arguments.push_back(constantOf(input));
  node.wantedOutputs = UINT32_MAX;
  try {
    execute(node, arguments, results);
  } catch (const Error&) {
    // It may lie in a branch that is never taken. If not, the run reports it.
    return;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    node.outputs[i]->isConstant = true;
    if (node.outputs[i]->uses > 0) node.outputs[i]->tensor = std::move(results[i]);
  }
  remove(node);
}

void foldAroundCodes(Node& node, PanelPool& pool) {
  const Tensor codes =
      node.is("Cast") || node.is("DequantizeLinear") ? constantOf(node.inputs[0]) : Tensor();
  if (!codes || itemSize(codes.type()) > 1 || codes.count() < kFewestCodesToKeep)
    foldConstants(node, pool);
}

}  // namespace tensorpress::runtime
