#include <cmath>

#include "kernels/channelwise.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

constexpr float kUsualEpsilon = 1e-5F;

Tensor inverseDeviations(const Tensor& centred, uint32_t axes, float epsilon) {
  return apply({Function::Reciprocal}, squareRoot(mean(apply({Function::Square}, centred), axes) +
                                                  Tensor::scalar(epsilon)));
}

enum Centring : uint8_t { kRootMeanSquare, kAboutTheMean };

Tensor normalizeLayer(Call& call) {
  const Tensor& x = call[0];
  const uint32_t axes = axesFrom(x.shape().axis(call.integer("axis", -1)), x.rank());
  const float epsilon = call.real("epsilon", kUsualEpsilon);
  if (call.wants(1) || call.wants(2)) {
    const Tensor means = mean(x, axes);
    call.give(1, means);
    call.give(2, inverseDeviations(x - means, axes, epsilon));
  }
  return normalize(call.take(0), axes,
                   {epsilon, call.variant == kAboutTheMean, call[1], call.optional(2)});
}

Tensor normalizeInstance(Call& call) {
  const int rank = call[0].rank();
  const Normalization how{call.real("epsilon", kUsualEpsilon), true, asChannels(call[1], rank),
                          asChannels(call[2], rank)};
  return normalize(call.take(0), axesFrom(2, rank), how);
}

Tensor normalizeGroups(Call& call) {
  const Shape shape = call[0].shape();
  const int64_t groups = call.integer("num_groups");
  require(groups > 0 && shape[1] % groups == 0, "{} groups don't divide the channels of {}", groups,
          shape);
  const Shape grouped = Shape{shape[0], groups, shape[1] / groups} + shape.part(2);
  // Up to opset 20, there is a scale for each group, and from then on one for each channel.
  const auto spread = [&](const Tensor& values) {
    Tensor all = values.reshaped({groups, values.count() / groups});
    while (all.rank() < shape.rank()) all = all.unsqueezed(-1);
    return all;
  };
  const Normalization how{call.real("epsilon", kUsualEpsilon), true, spread(call[1]),
                          spread(call[2])};
  return normalize(call[0].reshaped(grouped), axesFrom(2, grouped.rank()), how).reshaped(shape);
}

std::unique_ptr<State> prepareBatch(const Call& call) {
  auto state = std::make_unique<AffineState>();
  state->scale =
      call[1] / squareRoot(call[4] + Tensor::scalar(call.real("epsilon", kUsualEpsilon)));
  state->shift = call[2] - call[3] * state->scale;
  return state;
}

Tensor normalizeBatch(Call& call) {
  const auto& state = static_cast<AffineState&>(*call.state);
  const int rank = std::max(2, call[0].rank());
  return call.take(0) * asChannels(state.scale, rank) + asChannels(state.shift, rank);
}

Tensor normalizeLocally(Call& call) {
  const Tensor& x = call[0];
  const int64_t size = Shape{call.integer("size")}[0];
  const Tensor squares = apply({Function::Square}, x)
                             .reshaped({x.size(0), x.size(1), x.shape().count(2)})
                             .swapped(1, 2);
  const Tensor means = pool(squares, {.kernel = {size}, .pads = {(size - 1) / 2, size / 2}},
                            Pooling::MeanWithPadding);
  const Tensor bases = apply({.gain = call.real("alpha", 1e-4F), .offset = call.real("bias", 1)},
                             means.swapped(1, 2).reshaped(x.shape()));
  return x * exponential(logarithm(bases) * Tensor::scalar(-call.real("beta", 0.75F)));
}

// Before opset 13, the axis and all after it count as one.
Tensor alongAxis(const Call& call, Tensor x, FunctionRef<Tensor(Tensor, int)> function) {
  const Shape shape = x.shape();
  const int axis = shape.axis(call.integer("axis", call.opset < 13 ? 1 : -1));
  if (call.opset >= 13 || axis == shape.rank() - 1) return function(std::move(x), axis);
  return function(x.reshaped({shape.count(0, axis), shape.count(axis)}), 1).reshaped(shape);
}

Tensor lessTheLargest(const Tensor& x, int axis) {
  return combine(Binary::Subtract, x, reduce(Binary::Max, x, 1U << axis));
}

Tensor runSoftmax(Call& call) { return softmaxOf(call, call.take(0)); }

Tensor logSoftmax(Call& call) {
  return alongAxis(call, call.take(0), [](const Tensor& x, int axis) {
    const Tensor shifted = lessTheLargest(x, axis);
    // The largest power is 1, beside which the others could be rounded away. So they are added up
    // apart.
    const Tensor powers = exponential(shifted);
    const Tensor ones = x.type() == DType::Float32
                            ? apply({Function::Floor}, powers)
                            : mapReals(powers, [](double power) { return std::floor(power); });
    const Tensor ties =
        mapReals(reduce(Binary::Add, ones, 1U << axis), [](double count) { return count - 1; });
    const Tensor rest =
        combine(Binary::Add,
                reduce(Binary::Add, combine(Binary::Subtract, powers, ones), 1U << axis), ties);
    return combine(Binary::Subtract, shifted,
                   mapReals(rest, [](double sum) { return std::log1p(sum); }));
  });
}

constexpr Operator kOperators[] = {
    {"BatchNormalization", "FFFFF>0", "epsilon momentum spatial=1 training_mode=0", normalizeBatch,
     0, prepareBatch, 0b11110},
    {"GroupNormalization", "FFF>0", "epsilon num_groups stash_type", normalizeGroups},
    {"InstanceNormalization", "FFF>0", "epsilon", normalizeInstance},
    {"LayerNormalization", "FFf>0ff", "axis epsilon stash_type=1", normalizeLayer, kAboutTheMean},
    {"LogSoftmax", "N>0", "axis", logSoftmax},
    {"LRN", "F>0", "alpha beta bias size", normalizeLocally},
    {"RMSNormalization", "FF>1", "axis epsilon stash_type=1", normalizeLayer, kRootMeanSquare},
    // onnxruntime's own, though it has it in ONNX's domain.
    {"SimplifiedLayerNormalization", "FF>1", "axis epsilon stash_type=1", normalizeLayer,
     kRootMeanSquare},
    {"Softmax", "N>0", "axis", runSoftmax},
};

}  // namespace

extern const Family kNormalization{"", kOperators};

Tensor asChannels(const Tensor& values, int rank) {
  require(rank >= 2, "the input must have a batch and channels");
  Tensor all = values.reshaped({values.count()});
  while (all.rank() < rank - 1) all = all.unsqueezed(-1);
  return all;
}

Tensor normalize(Tensor x, uint32_t axes, const Normalization& how) {
  if (x.rank() > 0 && axes == 1U << (x.rank() - 1) &&
      (x.stride(-1) == 1 || x.size(-1) <= x.stride(-1)))
    return normalizeLastAxis(std::move(x), how);
  if (how.subtractsMean) {
    const Tensor means = mean(x, axes);
    x = std::move(x) - means;
  }
  Tensor factors = inverseDeviations(x, axes, how.epsilon);
  // Where the scale has no more values than the factors, one pass applies both.
  const bool merges =
      how.scale && broadcast(factors.shape(), how.scale.shape()).count() < x.count();
  x = std::move(x) * (merges ? factors * how.scale : factors);
  if (how.scale && !merges) x = std::move(x) * how.scale;
  return how.bias ? std::move(x) + how.bias : x;
}

Tensor softmaxOf(const Call& call, Tensor scores) {
  return alongAxis(call, std::move(scores), [](Tensor x, int axis) {
    if (x.type() == DType::Float32) return softmax(std::move(x), axis);
    const Tensor powers = exponential(lessTheLargest(x, axis));
    return combine(Binary::Divide, powers, reduce(Binary::Add, powers, 1U << axis));
  });
}

}  // namespace tensorpress::ops
