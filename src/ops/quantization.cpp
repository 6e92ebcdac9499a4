#include "kernels/float_product.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

// A scale or a zero point, in a shape that is broadcast to `x`: for all of it, along an axis, or by
// blocks.
Tensor spreadOver(const Call& call, const Tensor& x, const Tensor& values) {
  const int64_t block = call.integer("block_size");
  if (block == 0 && values.count() == 1) return values.reshaped({});
  const int axis = x.shape().axis(call.integer("axis", 1));
  if (block != 0) return repeatBlocks(values, axis, block, x.size(axis));
  Tensor all = values.reshaped({x.size(axis)});
  while (all.rank() < x.rank() - axis) all = all.unsqueezed(-1);
  return all;
}

Tensor quantize(const Tensor& x, const Tensor& scale, const Tensor& zero, DType type) {
  Tensor codes = apply({Function::Round}, x.floats() / scale);
  return (zero ? std::move(codes) + zero.floats() : codes).as(type);
}

Tensor runQuantize(Call& call) {
  const Tensor& x = call[0];
  return quantize(x, spreadOver(call, x, call[1]),
                  call.has(2) ? spreadOver(call, x, call[2]) : Tensor(), call.type());
}

Tensor dequantize(Call& call) {
  Tensor values = call[0].floats();
  if (call.has(2)) values = std::move(values) - spreadOver(call, call[0], call[2]).floats();
  return std::move(values) * spreadOver(call, call[0], call[1]);
}

Tensor quantizeDynamically(Call& call) {
  const Tensor x = call[0].floats().dense();
  const Range range = rangeOf(x.data(), x.count());
  const ByteGrid grid = byteGridFor(range.lowest, range.highest);
  call.give(1, Tensor::scalar(grid.step));
  call.give(2, Tensor::scalar(grid.zero, DType::Uint8));
  const Activation rounded{.function = Function::Round, .offset = static_cast<float>(grid.zero)};
  return apply(rounded, x / Tensor::scalar(grid.step)).as(DType::Uint8);
}

// A layer whose results are the bits of int32 sums.
class IntegerState : public State {
 public:
  std::unique_ptr<Layer> sums;

  std::unique_ptr<Weights> weightsOf(const Tensor& codes, const Tensor& zeroPoints,
                                     PanelPool* pool) {
    auto weights =
        std::make_unique<IntegerWeights>(codes, zeroPoints, Tensor(), Rounding::None, pool);
    all_.push_back(weights.get());
    return weights;
  }

  // `zero` is broadcast to `x`, or is absent.
  Tensor run(const Tensor& x, const Tensor& zero) {
    const auto isBytes = [&](const Tensor& given) {
      return given.type() == x.type() && itemSize(x.type()) == 1;
    };
    require(isBytes(x) && (!zero || isBytes(zero)),
            "the input and its zero point must both be int8 or uint8");
    const int64_t shift = x.type() == DType::Int8 ? 128 : 0;
    const int64_t shared = !zero ? shift : zero.count() == 1 ? zero.integer() + shift : -1;
    for (IntegerWeights* const weights : all_) weights->setInputZero(static_cast<int32_t>(shared));
    return sums->run(zero ? x.floats() - zero.floats() : x.floats()).reinterpreted(DType::Int32);
  }

 private:
  std::vector<IntegerWeights*> all_;
};

std::unique_ptr<IntegerState> integerLinear(const Tensor& codes, const Tensor& zeroPoints,
                                            PanelPool* pool) {
  auto state = std::make_unique<IntegerState>();
  state->sums = std::make_unique<Linear>(state->weightsOf(codes, zeroPoints, pool), codes.size(0),
                                         codes.size(1));
  return state;
}

// A list of zero points has one for each row.
Tensor asRows(const Tensor& zero) {
  if (!zero || zero.rank() != 1) return zero;
  return zero.count() == 1 ? zero.reshaped({}) : zero.unsqueezed(1);
}

std::unique_ptr<State> prepareIntegerProduct(const Call& call) {
  return call[1].rank() == 2 ? integerLinear(call[1], call.optional(3), call.pool) : nullptr;
}

Tensor runIntegerProduct(Call& call) {
  if (call.state == nullptr)
    return multiplyIntegers(call[0], call.optional(2), call[1], call.optional(3));
  return static_cast<IntegerState&>(*call.state).run(call[0], asRows(call.optional(2)));
}

constexpr Operator kOperators[] = {
    {"DequantizeLinear", "QFq>1", "axis block_size output_dtype", dequantize},
    {"DynamicQuantizeLinear", "F>ufu", "", quantizeDynamically},
    {"MatMulInteger", "AAaa>i", "", runIntegerProduct, 0, prepareIntegerProduct, 0b1010},
    {"QuantizeLinear", "NFa>2", "axis block_size output_dtype precision=0|1 saturate", runQuantize},
};

}  // namespace

extern const Family kQuantization{"", kOperators};

Tensor repeatBlocks(const Tensor& values, int64_t axis, int64_t block, int64_t length) {
  require(block > 0, "a block can't have {} values", block);
  const Tensor indices = countingTo(length);
  for (int64_t& index : std::span(indices.data<int64_t>(), length)) index /= block;
  return gather(values, axis, indices);
}

Tensor multiplyIntegers(const Tensor& a, const Tensor& aZero, const Tensor& b,
                        const Tensor& bZero) {
  if (b.rank() == 2) return integerLinear(b, bZero, nullptr)->run(a, asRows(aZero));
  const auto centred = [](const Tensor& codes, const Tensor& zero) {
    return zero ? combine(Binary::Subtract, codes.as(DType::Int32), zero.as(DType::Int32))
                : codes.as(DType::Int32);
  };
  // Each pair of matrices has zero points of its own only in theory.
  if ((aZero && aZero.count() > 1) || (bZero && bZero.rank() > 1))
    return multiplyMatrices(centred(a, asRows(aZero)), centred(b, bZero));
  Tensor result(DType::Int32, shapeOfProduct(a.shape(), b.shape()));
  forEachProduct(a, b, result, [&](const Tensor& left, const Tensor& right, const Tensor& sums) {
    sums.assign(multiplyIntegers(left, aZero, right, bZero));
  });
  return result;
}

std::unique_ptr<State> prepareIntegerConvolution(const Call& call) {
  auto state = std::make_unique<IntegerState>();
  const Tensor zeros =
      call.has(3) ? call[3].reshaped({call[3].count()}).broadcastTo({call[1].size(0)}) : Tensor();
  state->sums = std::make_unique<Convolution>(
      call[1], convolutionOptionsOf(call), [&](const Tensor& matrix, int64_t first) {
        return state->weightsOf(matrix, zeros ? zeros.sliced(0, first, matrix.size(1)) : zeros,
                                call.pool);
      });
  return state;
}

Tensor convolveIntegers(Call& call) {
  return static_cast<IntegerState&>(*call.state)
      .run(call[0], call.has(2) ? call[2].reshaped({}) : Tensor());
}

std::unique_ptr<Layer> dynamicLinear(const Tensor& codes, const Tensor& scales,
                                     const Tensor& zeroPoints, PanelPool* pool, Rounding rounding,
                                     const Tensor& inputScales) {
  auto layer = std::make_unique<Linear>(
      std::make_unique<IntegerWeights>(codes, zeroPoints, inputScales, rounding, pool),
      codes.size(0), codes.size(1));
  layer->multiplyBy(scales);
  return layer;
}

std::unique_ptr<State> prepareDynamicProduct(const Call& call) {
  auto layer = dynamicLinear(call[1], call[2], call.optional(3), call.pool,
                             static_cast<Rounding>(call.variant), call.optional(5));
  if (call.has(4)) layer->add(call[4]);
  return stateOf(std::move(layer));
}

}  // namespace tensorpress::ops
