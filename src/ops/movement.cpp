// Operators that copy elements to regular places.
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

Tensor concat(Call& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) static_cast<void>(call[i]);
  return concatenate(call.inputs, call.integer("axis"));
}

// Each position of the result reads the one that `sourceOf` names.
Tensor takeEach(const Tensor& x, int64_t axis, int64_t length,
                FunctionRef<int64_t(int64_t)> sourceOf) {
  const Shape shape = x.shape().with(axis, length);
  if (shape.count() == 0) return {x.type(), shape};
  require(x.size(axis) > 0, "axis {} of {} has no values to repeat", axis, x.shape());
  const Tensor list = countingTo(length);
  const std::span indices(list.data<int64_t>(), length);
  for (int64_t& index : indices) index = sourceOf(index);
  return take(x, axis, indices);
}

Tensor tile(Call& call) {
  Tensor x = call[0];
  const Shape repeats(call[1].integers());
  require(repeats.rank() == x.rank(), "the repeats {} don't suit the shape {}", repeats, x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.size(axis);
    if (repeats[axis] != 1)
      x = takeEach(x, axis, size * repeats[axis], [&](int64_t i) { return i % size; });
  }
  return x;
}

int64_t wrapped(int64_t index, int64_t period) { return (index % period + period) % period; }

Tensor pad(Call& call) {
  Tensor x = call[0];
  const Integers pads = call.list(1, "pads");
  const Integers axes = call.has(3) ? call[3].integers() : countingTo(x.rank()).integers();
  const std::string_view mode = call.text("mode", "constant");
  require(pads.size() == 2 * axes.size(), "there must be {} pads, not {}", 2 * axes.size(),
          pads.size());
  std::array<int64_t, kMostAxes> starts{};
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = shape.axis(axes[i]);
    const int64_t before = std::clamp(pads[i], -kMostElements, kMostElements);
    const int64_t after = std::clamp(pads[axes.size() + i], -kMostElements, kMostElements);
    shape.set(axis, shape[axis] + before + after);
    // Negative pads cut.
    const int64_t cut = std::max<int64_t>(0, -before);
    const int64_t size = std::max<int64_t>(0, x.size(axis) - cut + std::min<int64_t>(0, after));
    x = x.sliced(axis, cut, size);
    starts[axis] = before + cut;
    if (mode == "constant" || shape[axis] == size) continue;
    x = takeEach(x, axis, shape[axis], [&](int64_t place) {
      place -= starts[axis];
      if (mode == "wrap") return wrapped(place, size);
      if (mode == "edge" || size == 1) return std::clamp<int64_t>(place, 0, size - 1);
      return size - 1 - std::abs(wrapped(place, 2 * size - 2) - (size - 1));
    });
  }
  if (x.shape() == shape) return x;
  Tensor result(x.type(), shape, x.order());
  const Tensor filler = call.has(2) && call[2].count() > 0 ? call[2].reshaped({})
                                                           : Tensor::scalar(call.real("value"));
  Tensor inner = result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t start = std::min(starts[axis], shape[axis]);
    const int64_t end = start + x.size(axis);
    inner.sliced(axis, 0, start).assign(filler);
    inner.sliced(axis, end, shape[axis] - end).assign(filler);
    inner = inner.sliced(axis, start, x.size(axis));
  }
  inner.assign(x);
  return result;
}

int64_t blockSizeOf(const Call& call) {
  const int64_t size = call.integer("blocksize");
  require(size > 0 && size < 1 << 15 && call[0].rank() == 4,
          "a blocksize of {} does not suit the shape {}", size, call[0].shape());
  return size;
}

Tensor depthToSpace(Call& call) {
  const int64_t block = blockSizeOf(call);
  const Shape& s = call[0].shape();
  const int64_t channels = s[1] / (block * block);
  const Tensor blocks = call.text("mode") == "CRD"
                            ? call[0]
                                  .reshaped({s[0], channels, block, block, s[2], s[3]})
                                  .permuted({0, 1, 4, 2, 5, 3})
                            : call[0]
                                  .reshaped({s[0], block, block, channels, s[2], s[3]})
                                  .permuted({0, 3, 4, 1, 5, 2});
  return blocks.reshaped({s[0], channels, s[2] * block, s[3] * block});
}

Tensor spaceToDepth(Call& call) {
  const int64_t block = blockSizeOf(call);
  const Shape& s = call[0].shape();
  return call[0]
      .reshaped({s[0], s[1], s[2] / block, block, s[3] / block, block})
      .permuted(call.text("mode") == "CRD" ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4})
      .reshaped({s[0], s[1] * block * block, s[2] / block, s[3] / block});
}

Tensor triangle(Call& call) {
  const Tensor& x = call[0];
  const int64_t rows = x.size(-2);
  const int64_t columns = x.size(-1);
  const int64_t diagonal = call.has(1) ? std::clamp(call[1].integer(), -rows, columns) : 0;
  const bool isUpper = call.flag("upper", true);
  if (x.count() == 0) return x;
  const Tensor isKept(DType::Bool, {rows, columns});
  uint8_t* to = isKept.data<uint8_t>();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t left = std::clamp<int64_t>(row + diagonal + (isUpper ? 0 : 1), 0, columns);
    to = std::fill_n(std::fill_n(to, left, isUpper ? 0 : 1), columns - left, isUpper ? 1 : 0);
  }
  return where(isKept, x, Tensor::scalar(0, x.type()));
}

constexpr Operator kOperators[] = {
    {"Concat", "A*>0", "axis", concat},
    {"DepthToSpace", "A>0", "blocksize mode=DCR|CRD", depthToSpace},
    {"Pad", "Aaaa>0", "mode=constant|reflect|edge|wrap pads value", pad},
    {"SpaceToDepth", "A>0", "blocksize mode=DCR|CRD", spaceToDepth},
    {"Tile", "AA>0", "", tile},
    {"Trilu", "Aa>0", "upper", triangle},
};

}  // namespace

extern const Family kMovement{"", kOperators};

}  // namespace tensorpress::ops
