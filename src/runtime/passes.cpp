#include "runtime/passes.h"

namespace tensorpress::runtime {
namespace {

void packWeights(Node& node, PanelPool& pool) {
  if (hasConstantWeights(node)) adopt(node, prepare(node, pool));
}

struct Pass {
  const char* name;
  void (*apply)(Node&, PanelPool&);
};

constexpr Pass kPasses[] = {
    {"Identity", bypassIdentity},
    {"ConstantFolding", foldAroundCodes},
    {"DynamicQuantization", fuseDynamicQuantization},
    {"TokenScaling", fuseTokenScaling},
    {"IntegerWeights", keepWeightsAsIntegers},
    {"ConstantFolding", foldConstants},
    // These two look for operators that packing would turn into others.
    {"Normalization", fuseNormalization},
    {"Attention", fuseAttention},
    {"Packing", packWeights},
    {"Activations", fuseActivations},
    {"LayerEpilogues", fuseIntoLayers},
    {"CacheInPlace", extendCachesInPlace},
};

}  // namespace

void optimize(Program& program, std::string_view skipped) {
  const std::string list = format(",{},", {skipped});
  PanelPool pool;
  for (Value& value : program.values)
    if (value.uses == 0) value.tensor = {};
  for (const Pass& pass : kPasses) {
    if (list.find(format(",{},", {pass.name})) != std::string::npos) continue;
    program.main().forEachNode([&](Node& node) { pass.apply(node, pool); });
  }
  for (Graph& graph : program.graphs)
    std::erase_if(graph.nodes, [](const Node* node) { return node->isRemoved; });
  pool.packAll();
}

}  // namespace tensorpress::runtime
