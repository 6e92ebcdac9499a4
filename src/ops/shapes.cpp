// Operators that only read a shape or give a view.
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

Tensor identity(Call& call) { return call.take(0); }

Tensor shapeOf(Call& call) {
  const Shape& shape = call[0].shape();
  const auto bound = [&](const char* name, int64_t usual) {
    const int64_t given = call.integer(name, usual);
    return static_cast<int>(
        std::clamp<int64_t>(given < 0 ? given + shape.rank() : given, 0, shape.rank()));
  };
  const Shape part = shape.part(bound("start", 0), bound("end", shape.rank()));
  return Tensor::vector(Integers(part.begin(), part.end()));
}

Tensor sizeOf(Call& call) {
  return Tensor::scalar(static_cast<double>(call[0].count()), DType::Int64);
}

Tensor reshape(Call& call) {
  const Tensor& x = call[0];
  Shape shape;
  int open = -1;
  for (const int64_t size : call[1].integers()) {
    if (size == -1 && open < 0) open = shape.rank();
    const bool isKept = size == 0 && !call.flag("allowzero");
    shape.push(open == shape.rank() ? 1 : isKept ? x.size(shape.rank()) : size);
  }
  if (open < 0) return x.reshaped(shape);
  if (shape.count() > 0) return x.reshaped(shape.with(open, x.count() / shape.count()));
  // As onnxruntime does, an empty tensor's other sizes decide.
  const auto withoutZeros = [](const Shape& sizes) {
    int64_t product = 1;
    for (const int32_t size : sizes) product *= std::max(1, size);
    return product;
  };
  return x.reshaped(shape.with(open, withoutZeros(x.shape()) / withoutZeros(shape)));
}

Tensor flatten(Call& call) {
  const Shape& shape = call[0].shape();
  const int64_t given = call.integer("axis", 1);
  const int axis = given == shape.rank() ? shape.rank() : shape.axis(given);
  return call[0].reshaped({shape.count(0, axis), shape.count(axis)});
}

Tensor squeeze(Call& call) {
  Tensor x = call[0];
  const uint32_t axes = axesAsBits(call.list(1, "axes"), x.rank());
  for (int axis = x.rank(); axis-- > 0;) {
    if (axes == 0 ? x.size(axis) != 1 : (axes >> axis & 1) == 0) continue;
    require(x.size(axis) == 1, "axis {} of {} can't be squeezed", axis, call[0].shape());
    x = x.at(axis, 0);
  }
  return x;
}

Tensor unsqueeze(Call& call) {
  Tensor x = call[0];
  const Integers given = call.list(1, "axes");
  const int rank = x.rank() + static_cast<int>(std::min<size_t>(given.size(), kMostAxes + 1));
  const uint32_t axes = axesAsBits(given, rank);
  for (int axis = 0; axis < rank; ++axis)
    if ((axes >> axis & 1) != 0) x = x.unsqueezed(axis);
  return x;
}

Tensor transpose(Call& call) {
  Shape axes(call.integers("perm"));
  if (axes.rank() == 0)
    for (int axis = call[0].rank(); axis-- > 0;) axes.push(axis);
  return call[0].permuted(axes);
}

Tensor expand(Call& call) {
  return call[0].broadcastTo(broadcast(call[0].shape(), Shape(call[1].integers())));
}

Tensor slice(Call& call) {
  Tensor x = call[0];
  const Integers starts = call.list(1, "starts");
  const Integers ends = call.list(2, "ends");
  const Integers axes = call.list(3, "axes");
  const Integers steps = call.list(4, "steps");
  const auto suits = [&](const Integers& list) {
    return list.empty() || list.size() == starts.size();
  };
  require(ends.size() == starts.size() && suits(axes) && suits(steps),
          "starts, ends, axes and steps must be as long");
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = axes.empty() ? static_cast<int64_t>(i) : axes[i];
    const int64_t size = x.size(axis);
    const int64_t step = steps.empty() ? 1 : std::clamp(steps[i], -kMostElements, kMostElements);
    require(step != 0, "a step can't be 0");
    const auto within = [&](int64_t index, int64_t least) {
      return std::min(std::max(index < 0 ? index + size : index, least),
                      step > 0 ? size : size - 1);
    };
    const int64_t start = within(starts[i], 0);
    const int64_t distance = within(ends[i], step > 0 ? 0 : -1) - start;
    x = x.sliced(axis, start, std::max<int64_t>(0, (distance + step - (step > 0 ? 1 : -1)) / step),
                 step);
  }
  return x;
}

Tensor split(Call& call) {
  const Tensor& x = call[0];
  const int64_t axis = call.integer("axis");
  const int64_t size = x.size(axis);
  const int64_t parts = std::ssize(call.outputs);
  const Integers given = call.list(1, "split");
  require(given.empty() || std::ssize(given) == parts,
          "split must have a size for each of the {} outputs", parts);
  int64_t start = 0;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t count =
        given.empty() ? std::min((size + parts - 1) / parts, size - start) : given[part];
    call.give(part, x.sliced(axis, start, count));
    start += count;
  }
  require(start == size, "the parts add up to {}, but axis {} of {} has {}", start, axis, x.shape(),
          size);
  return call.outputs[0];
}

std::unique_ptr<State> refuseTraining(const Call& call) {
  if (call.has(2) && call[2].integer() != 0 && (!call.has(1) || call[1].number() != 0))
    fail(Fault::Unsupported, "dropping values, as in training, is not supported");
  return std::make_unique<State>();
}

Tensor dropout(Call& call) {
  call.give(1, Tensor::scalar(1, DType::Bool).broadcastTo(call[0].shape()));
  return call[0];
}

constexpr Operator kOperators[] = {
    {"Dropout", "Aaa>0b", "ratio seed", dropout, 0, refuseTraining, 0b110},
    {"Expand", "AA>0", "", expand},
    {"Flatten", "A>0", "axis", flatten},
    {"Identity", "A>0", "", identity},
    {"Reshape", "AA>0", "allowzero", reshape},
    {"Shape", "A>l", "start end", shapeOf},
    {"Size", "A>l", "", sizeOf},
    {"Slice", "Aaaaa>0", "starts ends axes", slice},
    {"Split", "Aa>0*", "axis split num_outputs", split},
    {"Squeeze", "Aa>0", "axes", squeeze},
    {"Transpose", "A>0", "perm", transpose},
    {"Unsqueeze", "Aa>0", "axes", unsqueeze},
};

}  // namespace

extern const Family kShapes{"", kOperators};

}  // namespace tensorpress::ops
