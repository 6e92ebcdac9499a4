// What the passes match and change a graph with. Each looks back from one node, and rewrites that
// node in place. The nodes that nothing reads any more then go by themselves.
#pragma once

#include "runtime/graph.h"

namespace tensorpress::runtime {

// The node that makes `value`, if it is that operator and `value` is its first output.
Node* madeBy(const Value* value, std::string_view operatorName);
// The same, if `user` is in its graph and is all that reads it.
Node* madeOnlyFor(const Node& user, const Value* value, std::string_view operatorName);

// Absent for what is no constant.
Tensor constantOf(const Value* value);

// A float32 constant with one value.
struct Scalar {
  float value;
  int rank;
};
std::optional<Scalar> scalarOf(const Value* value);

// A value as gain × source + offset, if an Add, a Mul, a Sub or a Div with a scalar makes it; and
// else as itself.
struct Affine {
  Value* source;
  float gain = 1;
  float offset = 0;
  int rank = 0;  // of the scalar
};
Affine affineOf(Value* value);

// Tries the two inputs in both orders, until `match` takes them.
bool matchEitherWay(const Node& node, FunctionRef<bool(Value*, Value*)> match);

bool givesFloats(const Node& node);

// `name` is what a profile then calls it. Its attributes and its state stay.
void rewrite(Node& node, const ops::Operator& op, std::vector<Value*> inputs,
             std::string_view name);
void setInputs(Node& node, std::vector<Value*> inputs);
// For a node whose outputs have become constants or have been replaced, or are not used.
void remove(Node& node);

onnx::Attribute attributeOf(const char* name, int64_t value);
onnx::Attribute attributeOf(const char* name, float value);

// Runs the operator's `prepare` on the inputs that are constants. `codes` stand for the second.
std::unique_ptr<ops::State> prepare(const Node& node, PanelPool& pool,
                                    const ops::ScaledCodes* codes = nullptr);
// Whether all that it needs for that are, but for the inputs in `except`.
bool hasConstantWeights(const Node& node, uint32_t except = 0);
// Keeps the state, and lets go of the weights. A layer or an activation becomes the fused operator
// of that name.
void adopt(Node& node, std::unique_ptr<ops::State> state);

// Computes a node's `results` from its inputs' tensors, which it then clears.
void execute(const Node& node, std::vector<Tensor>& arguments, std::vector<Tensor>& results);

}  // namespace tensorpress::runtime
