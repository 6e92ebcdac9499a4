#include <cmath>
#include <limits>

#include "ops/common.h"

namespace tensorpress::ops {
namespace {

bool isAmong(int64_t axis, uint32_t axes) { return (axes >> axis & 1) != 0; }

// What nothing reduces to. The infinities saturate to an integer type's ends.
Tensor identityOf(Binary binary, DType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double lowest = type == DType::Bool ? 0 : -kInfinity;
  return Tensor::scalar(binary == Binary::Max        ? lowest
                        : binary == Binary::Min      ? kInfinity
                        : binary == Binary::Multiply ? 1
                                                     : 0,
                        type);
}

// Along the middle axis of a contiguous [outer, length, inner].
Tensor reduceRun(Binary binary, const Tensor& x, int64_t outer, int64_t length, int64_t inner) {
  if (x.type() == DType::Float32 && binary != Binary::Multiply) {
    Tensor result(DType::Float32, {outer, inner});
    reduceMiddle(static_cast<Arithmetic>(binary), x.data(), outer, length, inner, result.data());
    return result;
  }
  const DType wide = wideTypeOf(x.type());
  const Tensor values = x.as(wide).reshaped({outer, length, inner});
  const Tensor result = values.at(1, 0).copy();
  const ScalarFunction& function = scalarFunctionOf(binary);
  for (int64_t slice = 0; slice < outer * inner; ++slice) {
    int64_t* const total = result.data<int64_t>() + slice;
    const int64_t* const first =
        values.data<int64_t>() + slice / inner * length * inner + slice % inner;
    for (int64_t i = 1; i < length; ++i) function.apply(wide, total, first + i * inner, total);
  }
  return result.as(x.type());
}

Tensor times(const Tensor& a, const Tensor& b) { return combine(Binary::Multiply, a, b); }

Tensor magnitudes(const Tensor& x) {
  if (x.type() == DType::Float32) return apply({Function::Abs}, x);
  return combine(Binary::Max, x, times(x, Tensor::scalar(-1, x.type())));
}

Tensor logSumExp(const Tensor& x, uint32_t axes) {
  const Tensor reals = isFloat(x.type()) ? x : x.as(DType::Float64);
  const Tensor shift = mapReals(reduce(Binary::Max, reals, axes),
                                [](double most) { return std::isfinite(most) ? most : 0; });
  const Tensor sums =
      reduce(Binary::Add, exponential(combine(Binary::Subtract, reals, shift)), axes);
  return combine(Binary::Add, logarithm(sums), shift).as(x.type());
}

enum Kind : uint8_t {
  kSum,
  kMean,
  kMax,
  kMin,
  kProduct,
  kL1,
  kL2,
  kSumOfSquares,
  kLogSum,
  kLogSumExp
};

Tensor reduceAs(int kind, const Tensor& x, uint32_t axes) {
  switch (kind) {
    case kMean: return mean(x, axes);
    case kMax: return reduce(Binary::Max, x, axes);
    case kMin: return reduce(Binary::Min, x, axes);
    case kProduct: return reduce(Binary::Multiply, x, axes);
    case kL1: return reduce(Binary::Add, magnitudes(x), axes);
    case kL2: return squareRoot(reduceAs(kSumOfSquares, x, axes));
    case kSumOfSquares: return reduce(Binary::Add, times(x, x), axes);
    case kLogSum: return logarithm(reduce(Binary::Add, x, axes));
    case kLogSumExp: return logSumExp(x, axes);
    default: return reduce(Binary::Add, x, axes);
  }
}

Tensor run(Call& call) {
  const int rank = call[0].rank();
  uint32_t axes = axesAsBits(call.list(1, "axes"), rank);
  if (axes == 0 && !call.flag("noop_with_empty_axes")) axes = axesFrom(0, rank);
  Tensor result = reduceAs(call.variant, call[0], axes);
  for (int axis = call.flag("keepdims", true) ? 0 : rank; axis-- > 0;)
    if (isAmong(axis, axes)) result = result.at(axis, 0);
  return result;
}

Tensor poolGlobally(Call& call) {
  const int rank = call[0].rank();
  return reduceAs(call.variant, call[0], axesFrom(call[0].shape().axis(1) + 1, rank));
}

Tensor accumulate(Call& call) {
  const int64_t axis = call[1].integer();
  const auto binary = static_cast<Binary>(call.variant);
  const DType wide = wideTypeOf(call[0].type());
  const Tensor given = call[0].moved(axis, -1);
  const Tensor rows(wide, given.shape());
  rows.assign(given);
  const int64_t length = given.size(-1);
  const bool isReversed = call.flag("reverse");
  const bool isExclusive = call.flag("exclusive");
  const ScalarFunction& function = scalarFunctionOf(binary);
  const int64_t identity = *identityOf(binary, wide).data<int64_t>();
  for (int64_t start = 0, count = rows.count(); start < count; start += length) {
    int64_t total = identity;
    for (int64_t i = 0; i < length; ++i) {
      int64_t& value = rows.data<int64_t>()[start + (isReversed ? length - 1 - i : i)];
      const int64_t before = total;
      function.apply(wide, &total, &value, &total);
      value = isExclusive ? before : total;
    }
  }
  return rows.as(call[0].type()).moved(-1, axis);
}

Tensor normalizeByNorm(Call& call) {
  const Tensor& x = call[0];
  const Tensor norms = reduceAs(call.integer("p", 2) == 1 ? kL1 : kL2, x,
                                1U << x.shape().axis(call.integer("axis", -1)));
  return combine(Binary::Divide, x,
                 mapReals(norms, [](double norm) { return norm == 0 ? 1 : norm; }));
}

constexpr Operator reduction(const char* name, Kind kind) {
  return {name, "Na>0", "axes keepdims noop_with_empty_axes", run, kind};
}

constexpr Operator kOperators[] = {
    reduction("ReduceL1", kL1),
    reduction("ReduceL2", kL2),
    reduction("ReduceLogSum", kLogSum),
    reduction("ReduceLogSumExp", kLogSumExp),
    reduction("ReduceMax", kMax),
    reduction("ReduceMean", kMean),
    reduction("ReduceMin", kMin),
    reduction("ReduceProd", kProduct),
    reduction("ReduceSum", kSum),
    reduction("ReduceSumSquare", kSumOfSquares),
    {"CumProd", "AA>0", "exclusive reverse", accumulate, numberOf(Binary::Multiply)},
    {"CumSum", "AA>0", "exclusive reverse", accumulate, numberOf(Binary::Add)},
    {"GlobalAveragePool", "N>0", "", poolGlobally, kMean},
    {"GlobalMaxPool", "N>0", "", poolGlobally, kMax},
    {"LpNormalization", "N>0", "axis p=1|2", normalizeByNorm},
};

}  // namespace

extern const Family kReductions{"", kOperators};

uint32_t axesAsBits(std::span<const int64_t> axes, int rank) {
  uint32_t bits = 0;
  for (const int64_t axis : axes) bits |= 1U << axisAmong(axis, rank);
  return bits;
}

Tensor reduce(Binary binary, const Tensor& x, uint32_t axes) {
  Shape reduced = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis)
    if (isAmong(axis, axes)) reduced.set(axis, 1);
  if (x.count() == 0) return identityOf(binary, x.type()).broadcastTo(reduced);
  // It goes by the axes as they lie in memory, and takes those that are neighbours there at once.
  const Shape order = x.order();
  Tensor rest = x.permuted(order).contiguous();
  for (int end = x.rank(); end > 0; --end) {
    int first = end;
    Shape shape = rest.shape();
    for (; first > 0 && (isAmong(order[first - 1], axes) || shape[first - 1] == 1); --first)
      shape.set(first - 1, 1);
    const int64_t length = rest.shape().count(first, end);
    if (length > 1)
      rest =
          reduceRun(binary, rest, shape.count(0, first), length, shape.count(end)).reshaped(shape);
  }
  return rest.permuted(order.inverse());
}

Tensor mean(const Tensor& x, uint32_t axes) {
  const DType wide = x.type() == DType::Float32 ? x.type() : wideTypeOf(x.type());
  Tensor sums = reduce(Binary::Add, x.as(wide), axes);
  const int64_t count = x.count() / std::max<int64_t>(1, sums.count());
  return combine(Binary::Divide, std::move(sums), Tensor::scalar(static_cast<double>(count), wide))
      .as(x.type());
}

}  // namespace tensorpress::ops
