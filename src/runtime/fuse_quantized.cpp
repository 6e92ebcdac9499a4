// Finds the ways in which graphs multiply by 8-bit weights.
#include "runtime/passes.h"

namespace tensorpress::runtime {
namespace {

const ops::Operator& dynamicProduct() {
  return *ops::findOperator("com.microsoft", "DynamicQuantizeMatMul");
}

// Whether it has one value, or is a list of `length`.
bool isListOf(const Tensor& values, int64_t length) {
  return values && values.rank() <= 1 && (values.count() == 1 || values.count() == length);
}

// The largest magnitude of each row of `rows`, plus the least range, as `--as int8` writes it.
bool isRangeOf(Value* range, const Value* rows) {
  const Affine sum = affineOf(range);
  const Node* const first = madeBy(sum.source, "Gather");
  if (sum.gain != 1 || sum.offset != 1e-30F || sum.rank > 1 || first == nullptr) return false;
  const Tensor index = constantOf(first->inputs[1]);
  const Node* const largest = madeBy(first->inputs[0], "ReduceMax");
  if (!index || index.shape() != Shape{1} || index.integer() != 0 ||
      first->call().integer("axis") != -1 || largest == nullptr)
    return false;
  const Tensor given = constantOf(largest->input(1));
  const Integers axes = given ? given.integers() : largest->call().list(1, "axes");
  const Node* const magnitudes = madeBy(largest->inputs[0], "Abs");
  return axes == Integers{-1} && largest->call().flag("keepdims", true) && magnitudes != nullptr &&
         magnitudes->inputs[0] == rows;
}

// A scale or a zero point of DequantizeLinear, broadcast to its codes.
Tensor spreadOver(const Tensor& codes, Tensor values, int64_t axis) {
  if (values.count() == 1) return values.reshaped({}).broadcastTo(codes.shape());
  while (values.rank() < codes.rank() - codes.shape().axis(axis)) values = values.unsqueezed(-1);
  return values.broadcastTo(codes.shape());
}

// Throws where a constant does not suit the codes.
std::optional<ops::ScaledCodes> scaledCodesOf(const Value* value, int depth = 0) {
  constexpr int kMostSteps = 8;
  const Node* const node = value->producer;
  if (node == nullptr || node->isRemoved || depth > kMostSteps || !givesFloats(*node)) return {};
  if (node->is("Cast") || node->is("DequantizeLinear")) {
    const Tensor codes = constantOf(node->inputs[0]);
    const Tensor scale = node->is("Cast") ? Tensor::scalar(1) : constantOf(node->inputs[1]);
    const Tensor zero = node->input(2) != nullptr ? constantOf(node->inputs[2]) : Tensor::scalar(0);
    const ops::Call call = node->call();
    if (!codes || !scale || !zero ||
        (codes.type() != DType::Int8 && codes.type() != DType::Uint8) || call.flag("block_size"))
      return {};
    const int64_t axis = call.integer("axis", 1);
    return ops::ScaledCodes{codes, spreadOver(codes, zero, axis), {spreadOver(codes, scale, axis)}};
  }
  if (!node->is("Mul") && !node->is("Sub") && !node->is("Transpose")) return {};
  auto scaled = scaledCodesOf(node->inputs[0], depth + 1);
  if (!scaled) return {};
  if (node->is("Transpose")) {
    const Shape axes =
        node->call().integers("perm").empty() ? Shape{1, 0} : Shape(node->call().integers("perm"));
    for (Tensor* const part : {&scaled->codes, &scaled->zero}) *part = part->permuted(axes);
    for (Tensor& factor : scaled->factors) factor = factor.permuted(axes);
    return scaled;
  }
  const Tensor operand = constantOf(node->inputs[1]);
  if (!operand) return {};
  if (node->is("Mul")) {
    scaled->factors.push_back(operand.broadcastTo(scaled->codes.shape()));
    return scaled;
  }
  const bool isZeroPoint =
      madeBy(node->inputs[0], "Cast") != nullptr && operand.count() == 1 && operand.number() == 128;
  scaled->zero = operand.broadcastTo(scaled->codes.shape());
  return isZeroPoint ? scaled : std::nullopt;
}

}  // namespace

// Cast(MatMulInteger(DynamicQuantizeLinear(x), codes)) × (the step of x × the scales of the codes)
void fuseDynamicQuantization(Node& node, PanelPool& /*pool*/) {
  if (!node.is("Mul") || !givesFloats(node)) return;
  matchEitherWay(node, [&](const Value* floats, const Value* factor) {
    const Node* const cast = madeOnlyFor(node, floats, "Cast");
    const Node* const product =
        cast != nullptr ? madeOnlyFor(node, cast->inputs[0], "MatMulInteger") : nullptr;
    const Node* const rounding =
        product != nullptr ? madeBy(product->inputs[0], "DynamicQuantizeLinear") : nullptr;
    const Node* const scaling = madeBy(factor, "Mul");
    if (rounding == nullptr || scaling == nullptr || rounding->outputs.size() != 3 ||
        product->input(2) != rounding->outputs[2])
      return false;
    const Tensor codes = constantOf(product->inputs[1]);
    if (!codes || codes.rank() != 2 ||
        (product->input(3) != nullptr && !isListOf(constantOf(product->input(3)), codes.size(1))))
      return false;
    return matchEitherWay(*scaling, [&](const Value* step, Value* scales) {
      if (step != rounding->outputs[1] || !isListOf(constantOf(scales), codes.size(1)))
        return false;
      rewrite(node, dynamicProduct(),
              {rounding->inputs[0], product->inputs[1], scales, product->input(3)},
              "DynamicQuantizeMatMul");
      return true;
    });
  });
}

// DynamicQuantizeMatMul(rows / range) × range, where the rows may be x × a scale for each input
void fuseTokenScaling(Node& node, PanelPool& /*pool*/) {
  const Node* const product =
      node.is("Mul") ? madeOnlyFor(node, node.inputs[0], dynamicProduct().name) : nullptr;
  const Node* const division = product != nullptr ? madeBy(product->inputs[0], "Div") : nullptr;
  if (division == nullptr || product->input(4) != nullptr || !hasConstantWeights(*product) ||
      division->inputs[1] != node.inputs[1] || !isRangeOf(node.inputs[1], division->inputs[0]))
    return;
  std::vector<Value*> inputs{division->inputs[0],
                             product->inputs[1],
                             product->inputs[2],
                             product->input(3),
                             nullptr,
                             nullptr};
  const Node* const scaling = madeBy(inputs[0], "Mul");
  const Tensor codes = constantOf(inputs[1]);
  if (scaling != nullptr && codes.rank() == 2 &&
      isListOf(constantOf(scaling->inputs[1]), codes.size(0))) {
    inputs[0] = scaling->inputs[0];
    inputs[5] = scaling->inputs[1];
  }
  rewrite(node, ops::fusedOperator("MatMulByTokens"), inputs, "DynamicQuantizeMatMul");
}

// A product or a convolution whose weights the graph makes from codes
void keepWeightsAsIntegers(Node& node, PanelPool& pool) {
  constexpr uint32_t kWeights = 0b10;
  if ((!node.is("MatMul") && !node.is("Gemm") && !node.is("Conv")) ||
      !hasConstantWeights(node, kWeights))
    return;
  try {
    if (const auto codes = scaledCodesOf(node.inputs[1])) adopt(node, prepare(node, pool, &*codes));
  } catch (const Error&) {
    // The graph then makes its floats as it says, and reports what is wrong with them.
    return;
  }
}

}  // namespace tensorpress::runtime
