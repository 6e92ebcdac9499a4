#include "runtime/plan.h"

namespace tensorpress::runtime {
namespace {

void markIfKept(Node& node) {
  const auto isSteady = [](const Value* input) {
    return input == nullptr || input->isConstant || input->isKept;
  };
  node.isKept = node.bodies.empty() && !node.type.starts_with("Random") &&
                std::ranges::all_of(node.inputs, isSteady);
  node.wantedOutputs = 0;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    node.outputs[i]->isKept = node.isKept || (i == 0 && (node.is("Shape") || node.is("Size")));
    if (i < 32 && node.outputs[i]->uses > 0) node.wantedOutputs |= 1U << i;
  }
}

// From the last node back, the first to meet a value is its last use. `uses` serves as the mark.
void findLastUses(const Graph& graph) {
  constexpr size_t kMet = SIZE_MAX;
  for (Value* const output : graph.outputs)
    if (output->graph == &graph) output->uses = kMet;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    (*node)->forEachInput([&](Value* input) {
      if (isTemporary(*input, graph) && std::exchange(input->uses, kMet) != kMet)
        (*node)->lastUses.push_back(input);
    });
  }
}

}  // namespace

bool isTemporary(const Value& value, const Graph& graph) {
  return value.graph == &graph && !value.isConstant && !value.isKept;
}

void plan(Program& program) {
  // A body comes before its node, but after all that it reads.
  program.main().forEachNode([](Node& node) { markIfKept(node); });
  for (const Graph& graph : program.graphs) findLastUses(graph);
}

}  // namespace tensorpress::runtime
