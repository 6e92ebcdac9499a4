// What the passes put in place of several nodes. The passes know no shapes, so each of these gives
// what those nodes would have given for any input, and is faster for the usual ones.
#include "kernels/attention.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

Tensor layerWithResidual(Call& call) { return call.state->layer->run(call[0], call.optional(1)); }

Tensor normalizeAxis(Call& call) {
  const uint32_t axes = axesAsBits(call.integers("axes"), call[0].rank());
  return normalize(
      call.take(0), axes,
      {call.real("epsilon"), call.flag("subtracts_mean"), call.optional(1), call.optional(2)});
}

// MatMul, a scale, perhaps a mask, Softmax with this node's axis, and MatMul.
Tensor attention(Call& call) {
  const Tensor& queries = call[0];
  const Tensor& transposedKeys = call[1];
  const Tensor& values = call[2];
  const Tensor& mask = call.optional(3);
  const int rank = queries.rank();
  const auto isStackedAlike = [&](const Tensor& other) {
    return other.rank() == rank &&
           other.shape().part(0, rank - 2) == queries.shape().part(0, rank - 2) &&
           other.count() > 0;
  };
  const auto suitsMask = [&](const Shape& scores) {
    return !mask || broadcast(mask.shape(), scores) == scores;
  };
  if ((rank == 3 || rank == 4) && isStackedAlike(transposedKeys) && isStackedAlike(values) &&
      axisAmong(call.integer("axis"), rank) == rank - 1 &&
      suitsMask(queries.shape().with(-1, transposedKeys.size(-1)))) {
    const auto withBatch = [&](const Tensor& x) { return rank == 3 ? x.unsqueezed(0) : x; };
    const Tensor result = attend({.queries = withBatch(queries),
                                  .keys = withBatch(transposedKeys).swapped(2, 3),
                                  .values = withBatch(values),
                                  .mask = mask,
                                  .scale = call.real("scale"),
                                  .zeroesBlindQueries = false})
                              .result;
    return rank == 3 ? result.at(0, 0) : result;
  }
  Tensor scores = apply({.gain = call.real("scale")}, multiplyMatrices(queries, transposedKeys));
  if (mask) scores = std::move(scores) + mask;
  return multiplyMatrices(softmaxOf(call, std::move(scores)), values);
}

// Concat of an input of the model and what one step adds.
Tensor extendCache(Call& call) {
  const int64_t axis = call.integer("axis");
  const bool isCache =
      call[0].rank() == 4 && call[0].shape().axis(axis) == 2 && call[1].count() > 0;
  return isCache ? appendToCache(call[0], call[1]) : concatenate(call.inputs, axis);
}

constexpr Operator kOperators[] = {
    {"Activation", "", "", runActivation},
    {"Attention", "", "", attention},
    {"ExtendCache", "", "", extendCache},
    {"Layer", "", "", layerWithResidual},
    {"MatMulByTokens", "", "", runLayer, numberOf(Rounding::ToBytesByRow), prepareDynamicProduct,
     0b111110},
    {"Normalization", "", "", normalizeAxis},
};

}  // namespace

extern const Family kFused{"", kOperators};

}  // namespace tensorpress::ops
