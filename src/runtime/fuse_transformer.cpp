// Finds a transformer's parts where an exporter has written them as many small nodes.
#include "runtime/passes.h"

namespace tensorpress::runtime {
namespace {

// The one axis of a ReduceMean that keeps it.
std::optional<int64_t> axisOfMean(const Node* mean) {
  if (mean == nullptr || !mean->call().flag("keepdims", true)) return {};
  const Tensor given = constantOf(mean->input(1));
  const Integers axes = given ? given.integers() : mean->call().list(1, "axes");
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

bool isSquareOf(const Value* square, const Value* x) {
  const Node* const product = madeBy(square, "Mul");
  if (product != nullptr) return product->inputs[0] == x && product->inputs[1] == x;
  const Node* const power = madeBy(square, "Pow");
  const Scalar exponent =
      power != nullptr ? scalarOf(power->inputs[1]).value_or(Scalar{}) : Scalar{};
  return exponent.value == 2 && exponent.rank <= 1 && power->inputs[0] == x;
}

// x / sqrt(mean(x²) + epsilon), where x may have had its mean taken off
bool fuseDivision(Node& node, Value* x, const Value* deviation) {
  const Node* const root = madeBy(deviation, "Sqrt");
  if (root == nullptr) return false;
  const Affine sum = affineOf(root->inputs[0]);
  const Node* const variance = madeBy(sum.source, "ReduceMean");
  const auto axis = axisOfMean(variance);
  if (!axis || sum.gain != 1 || sum.rank > 1 || !isSquareOf(variance->inputs[0], x)) return false;
  const Node* const difference = madeBy(x, "Sub");
  const Node* const mean =
      difference != nullptr ? madeBy(difference->inputs[1], "ReduceMean") : nullptr;
  const bool isCentred = axisOfMean(mean) == axis && mean->inputs[0] == difference->inputs[0];
  node.attributes = {attributeOf("axes", *axis), attributeOf("epsilon", sum.offset),
                     attributeOf("subtracts_mean", int64_t{isCentred ? 1 : 0})};
  rewrite(node, ops::fusedOperator("Normalization"), {isCentred ? mean->inputs[0] : x},
          "Normalization");
  return true;
}

// What it is the reciprocal of.
const Value* divisorOf(const Value* value) {
  if (const Node* const reciprocal = madeBy(value, "Reciprocal")) return reciprocal->inputs[0];
  const Node* const division = madeBy(value, "Div");
  const Scalar one =
      division != nullptr ? scalarOf(division->inputs[0]).value_or(Scalar{}) : Scalar{};
  return one.value == 1 && one.rank <= 1 ? division->inputs[1] : nullptr;
}

// Its second input is a scale, and its third a bias.
bool joinNormalization(Node& node, const Value* normalized, Value* operand) {
  const Node* const earlier = madeOnlyFor(node, normalized, "Normalization");
  const size_t place = node.is("Mul") ? 1 : 2;
  if (earlier == nullptr || earlier->inputs.size() > place) return false;
  std::vector<Value*> inputs = earlier->inputs;
  inputs.resize(place);
  inputs.push_back(operand);
  node.attributes = earlier->attributes;
  rewrite(node, *earlier->op, inputs, earlier->type);
  return true;
}

// The MatMul that makes these scores, and what it is multiplied by.
std::pair<const Node*, float> productOf(const Node& user, Value* scores) {
  const Affine scaled = scores->uses == 1 ? affineOf(scores) : Affine{scores};
  const bool isPlain = scaled.offset == 0 && scaled.rank <= 1;
  return {isPlain ? madeOnlyFor(user, scaled.source, "MatMul") : nullptr, scaled.gain};
}

}  // namespace

void fuseNormalization(Node& node, PanelPool& /*pool*/) {
  if (!givesFloats(node)) return;
  if (node.is("Div")) fuseDivision(node, node.inputs[0], node.inputs[1]);
  if (!node.is("Mul") && !node.is("Add")) return;
  matchEitherWay(node, [&](Value* first, Value* second) {
    return (node.is("Mul") && fuseDivision(node, first, divisorOf(second))) ||
           joinNormalization(node, first, second);
  });
}

// Softmax(queries × keys × scale + mask) × values
void fuseAttention(Node& node, PanelPool& /*pool*/) {
  const Node* const softmax = node.is("MatMul") && givesFloats(node)
                                  ? madeOnlyFor(node, node.inputs[0], "Softmax")
                                  : nullptr;
  if (softmax == nullptr) return;
  const auto fuse = [&](Value* scores, Value* mask) {
    const auto [product, scale] = productOf(node, scores);
    if (product == nullptr || product->inputs[1]->isConstant) return false;
    node.opset = softmax->opset;
    node.attributes = {
        attributeOf("axis", softmax->call().integer("axis", node.opset < 13 ? 1 : -1)),
        attributeOf("scale", scale)};
    rewrite(node, ops::fusedOperator("Attention"),
            {product->inputs[0], product->inputs[1], node.inputs[1], mask}, "Attention");
    return true;
  };
  const Node* const masking = madeOnlyFor(node, softmax->inputs[0], "Add");
  if (masking == nullptr || !matchEitherWay(*masking, fuse)) fuse(softmax->inputs[0], nullptr);
}

void extendCachesInPlace(Node& node, PanelPool& /*pool*/) {
  if (node.is("Concat") && node.inputs.size() == 2 && node.inputs[0]->isModelInput)
    rewrite(node, ops::fusedOperator("ExtendCache"), node.inputs, node.type);
}

}  // namespace tensorpress::runtime
