// Operators that read or write at the places that a tensor of indices names.
#include "ops/common.h"
#include "tensor/copy.h"

namespace tensorpress::ops {
namespace {

// Indices into the data as a matrix, whose rows are `width` long.
struct Rows {
  Tensor indices;
  int64_t count, width;

  [[nodiscard]] std::span<int64_t> list() const {
    return {indices.data<int64_t>(), static_cast<size_t>(indices.count())};
  }
};

Tensor writableIndices(const Tensor& given) {
  Tensor indices(DType::Int64, given.shape());
  indices.assign(given);
  return indices;
}

// Each index stands for its own place, but along `axis`.
Rows rowsOfElements(const Shape& data, const Tensor& given, int64_t axis) {
  const Shape& shape = given.shape();
  const int along = data.axis(axis);
  require(shape.rank() == data.rank(), "the indices {} don't suit the data {}", shape, data);
  std::array<int64_t, kMostAxes> strides{};
  for (int i = 0; i < data.rank(); ++i) {
    require(i == along || shape[i] <= data[i], "the indices {} don't suit the data {}", shape,
            data);
    strides[i] = data.count(i + 1);
  }
  const Rows rows{writableIndices(given), data.count(), 1};
  std::array<int32_t, kMostAxes> place{};
  for (int64_t& index : rows.list()) {
    index = indexAmong(index, data[along]) * strides[along];
    for (int i = 0; i < data.rank(); ++i) index += i == along ? 0 : place[i] * strides[i];
    for (int i = data.rank() - 1; i >= 0; --i) {
      if (++place[i] < shape.begin()[i]) break;
      place[i] = 0;
    }
  }
  return rows;
}

// The last axis of the indices holds a place along the data's axes after the first `batchAxes`.
Rows rowsOfTuples(const Shape& data, const Tensor& given, int64_t batchAxes) {
  const int64_t length = given.size(-1);
  require(batchAxes >= 0 && batchAxes < given.rank() && batchAxes + length <= data.rank(),
          "the indices {} don't suit the data {}", given.shape(), data);
  const auto first = static_cast<int>(batchAxes);
  const auto end = static_cast<int>(batchAxes + length);
  require(given.shape().part(0, first) == data.part(0, first),
          "the indices {} don't suit the data {}", given.shape(), data);
  const Tensor tuples = given.as(DType::Int64).contiguous();
  const Rows rows{Tensor(DType::Int64, given.shape().part(0, given.rank() - 1)), data.count(0, end),
                  data.count(end)};
  const int64_t perItem = rows.indices.shape().count(first);
  const int64_t* next = tuples.data<int64_t>();
  int64_t number = 0;
  for (int64_t& row : rows.list()) {
    row = number++ / perItem;
    for (int axis = first; axis < end; ++axis)
      row = row * data[axis] + indexAmong(*next++, data[axis]);
  }
  return rows;
}

Tensor takeRows(const Tensor& data, const Rows& rows) {
  return take(data.reshaped({rows.count, rows.width}), 0, rows.list());
}

Tensor runGather(Call& call) { return gather(call[0], call.integer("axis"), call[1]); }

Tensor gatherElements(Call& call) {
  return takeRows(call[0], rowsOfElements(call[0].shape(), call[1], call.integer("axis")))
      .reshaped(call[1].shape());
}

Tensor gatherTuples(Call& call) {
  const int64_t batchAxes = call.integer("batch_dims");
  const Rows rows = rowsOfTuples(call[0].shape(), call[1], batchAxes);
  return takeRows(call[0], rows)
      .reshaped(rows.indices.shape() +
                call[0].shape().part(static_cast<int>(batchAxes + call[1].size(-1))));
}

Tensor scatterRows(Call& call, const Rows& rows) {
  const std::string_view reduction = call.text("reduction", "none");
  const DType own = call[0].type();
  const DType type = reduction == "none" ? own : wideTypeOf(own);
  Tensor data = call.take(0).as(type).contiguous();
  if (!data.isReusable()) data = data.copy().contiguous();
  const Tensor updates = call[2].as(type).reshaped({rows.indices.count(), rows.width}).contiguous();
  const ScalarFunction& function = scalarFunctionOf(reduction == "add"   ? Binary::Add
                                                    : reduction == "mul" ? Binary::Multiply
                                                    : reduction == "max" ? Binary::Max
                                                                         : Binary::Min);
  const size_t bytes = rows.width * itemSize(type);
  const bool replaces = reduction == "none";
  const uint8_t* from = updates.data<uint8_t>();
  for (const int64_t row : rows.list()) {
    uint8_t* const to = data.data<uint8_t>() + row * bytes;
    if (replaces) copyRun(from, to, bytes);
    for (size_t at = 0; !replaces && at < bytes; at += 8)
      function.apply(type, to + at, from + at, to + at);
    from += bytes;
  }
  return data.as(own);
}

Tensor scatterElements(Call& call) {
  return scatterRows(call, rowsOfElements(call[0].shape(), call[1], call.integer("axis")));
}
Tensor scatterTuples(Call& call) {
  return scatterRows(call, rowsOfTuples(call[0].shape(), call[1], 0));
}

// As int64, counted through all axes.
Tensor placesOfNonZeros(const Tensor& x) {
  const Tensor flags = x.as(DType::Bool).contiguous();
  const std::span all(flags.data<uint8_t>(), flags.count());
  Tensor places(DType::Int64, {flags.count() - std::count(all.begin(), all.end(), 0)});
  int64_t* to = places.data<int64_t>();
  for (size_t i = 0; i < all.size(); ++i)
    if (all[i] != 0) *to++ = static_cast<int64_t>(i);
  return places;
}

Tensor nonZero(Call& call) {
  const Shape shape = call[0].rank() > 0 ? call[0].shape() : Shape{1};
  const Tensor places = placesOfNonZeros(call[0]);
  const int64_t count = places.count();
  Tensor result(DType::Int64, {shape.rank(), count});
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = places.data<int64_t>()[i];
    for (int axis = shape.rank(); axis-- > 0; rest /= shape[axis])
      result.data<int64_t>()[axis * count + i] = rest % shape[axis];
  }
  return result;
}

Tensor compress(Call& call) {
  const Tensor data =
      call.attribute("axis") != nullptr ? call[0] : call[0].reshaped({call[0].count()});
  return gather(data, call.integer("axis"), placesOfNonZeros(call[1]));
}

Tensor oneHot(Call& call) {
  const int64_t depth = call[1].integer();
  const Tensor classes = countingTo(depth);
  const Tensor indices = call[0].as(DType::Int64).unsqueezed(-1);
  const Tensor fromTheEnd =
      combine(Binary::Subtract, classes, Tensor::scalar(static_cast<double>(depth), DType::Int64));
  const Tensor isHot = combine(Binary::Or, combine(Binary::Equal, indices, classes),
                               combine(Binary::Equal, indices, fromTheEnd));
  const Tensor values = call[2].reshaped({2});
  return where(isHot, values.at(0, 1), values.at(0, 0)).moved(-1, call.integer("axis", -1));
}

constexpr Operator kOperators[] = {
    {"Compress", "AA>0", "axis", compress},
    {"Gather", "AA>0", "axis", runGather},
    {"GatherElements", "AA>0", "axis", gatherElements},
    {"GatherND", "AA>0", "batch_dims", gatherTuples},
    {"NonZero", "A>l", "", nonZero},
    {"OneHot", "AAA>2", "axis", oneHot},
    {"Scatter", "AAA>0", "axis", scatterElements},
    {"ScatterElements", "NAN>0", "axis reduction=none|add|mul|max|min", scatterElements},
    {"ScatterND", "NAN>0", "reduction=none|add|mul|max|min", scatterTuples},
};

}  // namespace

extern const Family kIndexing{"", kOperators};

Tensor gather(const Tensor& data, int64_t axis, const Tensor& indices) {
  const int along = data.shape().axis(axis);
  if (indices.rank() == 0) return data.at(along, indexAmong(indices.integer(), data.size(along)));
  const Tensor list = indices.as(DType::Int64).contiguous();
  return take(data, along, {list.data<int64_t>(), static_cast<size_t>(list.count())})
      .reshaped(data.shape().part(0, along) + indices.shape() + data.shape().part(along + 1));
}

}  // namespace tensorpress::ops
