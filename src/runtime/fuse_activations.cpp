// Merges the cheap steps after a layer into one activation, and then into the layer.
#include <cmath>

#include "ops/common.h"
#include "runtime/passes.h"

namespace tensorpress::runtime {
namespace {

// Exporters round their constants in their own ways.
bool isNear(float value, float wanted) {
  return std::abs(value - wanted) <= 2e-5F * std::abs(wanted);
}

void becomeActivation(Node& node, Value* input, const Activation& activation, int leastRank,
                      std::string_view name) {
  node.state = std::make_unique<ops::State>();
  node.state->activation = activation;
  node.state->leastRank = leastRank;
  rewrite(node, ops::fusedOperator("Activation"), {input}, name);
}

void applyAfter(Activation& activation, float gain, float offset) {
  activation.gain *= gain;
  if (offset != 0 || activation.offset != 0) activation.offset = activation.offset * gain + offset;
}

// x + 0.044715 x³
bool isCubicOfGelu(const Value* sum, const Value* x) {
  const Node* const add = madeBy(sum, "Add");
  return add != nullptr && matchEitherWay(*add, [&](const Value* first, Value* second) {
           const Affine term = affineOf(second);
           const Node* const cube = madeBy(term.source, "Pow");
           return first == x && isNear(term.gain, 0.044715F) && term.offset == 0 &&
                  term.rank == 0 && cube != nullptr && cube->inputs[0] == x &&
                  scalarOf(cube->inputs[1]).value_or(Scalar{}).value == 3;
         });
}

// What x × gate(inner) is as one function, where `inner` is made of x. Its name is empty if it is
// none.
std::pair<Activation, const char*> gatedBy(const Activation& gate, const Affine& inner,
                                           const Value* x) {
  const auto [function, alpha, beta, gain, offset] = gate;
  const bool isHalfRaised = gain == offset && inner.offset == 0;
  if (function == Function::Tanh && isHalfRaised && isNear(inner.gain, 0.79788456F) &&
      isCubicOfGelu(inner.source, x))
    return {{Function::GeluByTanh, 0, 0, 2 * gain}, "Gelu"};
  if (inner.source != x) return {{}, ""};
  if (function == Function::Erf && isHalfRaised && isNear(inner.gain, 0.70710678F))
    return {{Function::Gelu, 0, 0, 2 * gain}, "Gelu"};
  if (offset != 0) return {{}, ""};
  if (function == Function::Sigmoid && inner.offset == 0)
    return {{Function::Swish, inner.gain, 0, gain}, "Swish"};
  if (function == Function::HardSigmoid)
    return {{Function::HardSwish, alpha * inner.gain, alpha * inner.offset + beta, gain},
            "HardSwish"};
  if (function == Function::Clip && alpha == 0 && beta > 0 && beta < 1e3F)
    return {{Function::HardSwish, inner.gain / beta, inner.offset / beta, gain * beta},
            "HardSwish"};
  return {{}, ""};
}

bool fuseGate(Node& node, Value* first, const Value* second) {
  const Node* const gate = madeOnlyFor(node, second, "Activation");
  if (gate == nullptr) return false;
  for (const Affine& outer : {Affine{first}, affineOf(first)}) {
    const Affine inner =
        gate->inputs[0] == outer.source ? Affine{outer.source} : affineOf(gate->inputs[0]);
    auto [activation, name] =
        gatedBy(gate->state->activation.value_or(Activation()), inner, outer.source);
    if (*name == '\0' || outer.offset != 0) continue;
    activation.gain *= outer.gain;
    becomeActivation(node, outer.source, activation,
                     std::max({outer.rank, inner.rank, gate->state->leastRank}), name);
    return true;
  }
  return false;
}

// `step` tries to make `node` part of the layer before it. The layer then takes the node's place,
// where a residual has been computed too.
bool joinLayer(Node& node, const Value* result, Value* residual,
               FunctionRef<bool(Layer&, bool isStillLinear)> step) {
  Node* const earlier = madeOnlyFor(node, result, "Layer");
  if (earlier == nullptr) return false;
  Layer& layer = *earlier->state->layer;
  if (!step(layer, layer.activation.changesNothing() && earlier->input(1) == nullptr)) return false;
  node.state = std::move(earlier->state);
  node.name = earlier->name;
  rewrite(node, *earlier->op,
          {earlier->inputs[0], residual != nullptr ? residual : earlier->input(1)}, earlier->type);
  return true;
}

bool keepsRank(const Layer& layer, int rank) { return rank <= std::max(1, layer.rank()); }

bool joinArithmetic(Node& node, const Value* result, Value* other) {
  const Tensor operand = constantOf(other);
  const bool isResidual = node.is("Add") && !other->isConstant;
  return joinLayer(node, result, isResidual ? other : nullptr,
                   [&](Layer& layer, bool isStillLinear) {
                     if (isResidual) return isStillLinear;
                     const Tensor values = layer.byChannel(operand);
                     if (!isStillLinear || !values) return false;
                     node.is("Add") ? layer.add(values) : layer.multiplyBy(values);
                     return true;
                   });
}

}  // namespace

void fuseActivations(Node& node, PanelPool& /*pool*/) {
  const Affine affine = affineOf(node.outputs[0]);
  if (const Node* const earlier = affine.source != node.outputs[0]
                                      ? madeOnlyFor(node, affine.source, "Activation")
                                      : nullptr) {
    Activation activation = earlier->state->activation.value_or(Activation());
    applyAfter(activation, affine.gain, affine.offset);
    return becomeActivation(node, earlier->inputs[0], activation,
                            std::max(affine.rank, earlier->state->leastRank), earlier->type);
  }
  if (node.is("Mul"))
    matchEitherWay(
        node, [&](Value* first, const Value* second) { return fuseGate(node, first, second); });
}

void fuseIntoLayers(Node& node, PanelPool& /*pool*/) {
  if (!givesFloats(node)) return;
  if (const Affine affine = affineOf(node.outputs[0]); affine.source != node.outputs[0]) {
    joinLayer(node, affine.source, nullptr, [&](Layer& layer, bool isStillLinear) {
      if (!keepsRank(layer, affine.rank)) return false;
      if (!isStillLinear) applyAfter(layer.activation, affine.gain, affine.offset);
      if (isStillLinear && affine.gain != 1) layer.multiplyBy(Tensor::scalar(affine.gain));
      if (isStillLinear && affine.offset != 0) layer.add(Tensor::scalar(affine.offset));
      return true;
    });
  } else if (node.is("Add") || node.is("Mul")) {
    matchEitherWay(node, [&](const Value* result, Value* other) {
      return joinArithmetic(node, result, other);
    });
  } else if (node.is("Activation")) {
    joinLayer(node, node.inputs[0], nullptr, [&](Layer& layer, bool) {
      if (!layer.activation.changesNothing() || !keepsRank(layer, node.state->leastRank))
        return false;
      layer.activation = node.state->activation.value_or(Activation());
      return true;
    });
  } else if (node.is("BatchNormalization") && node.state) {
    joinLayer(node, node.inputs[0], nullptr, [&](Layer& layer, bool isStillLinear) {
      const auto& affine = static_cast<const ops::AffineState&>(*node.state);
      const Tensor& scale = affine.scale;
      const Tensor& shift = affine.shift;
      if (!isStillLinear || layer.rank() == 0 || scale.count() != layer.channels() ||
          shift.count() != layer.channels())
        return false;
      layer.multiplyBy(scale);
      layer.add(shift);
      return true;
    });
  }
}

}  // namespace tensorpress::runtime
