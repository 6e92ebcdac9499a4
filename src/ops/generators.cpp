// Operators that make a tensor from a few numbers.
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/common.h"

namespace tensorpress::ops {
namespace {

Tensor constantOfShape(Call& call) {
  const auto* const value = call.attribute("value");
  const Tensor filler =
      value != nullptr && value->tensor ? value->tensor->tensor().reshaped({}) : Tensor::scalar(0);
  return filler.broadcastTo(Shape(call[0].integers()));
}

Tensor range(Call& call) {
  const DType type = call[0].type();
  const DType wide = wideTypeOf(type);
  const double steps =
      std::ceil(combine(Binary::Subtract, call[1], call[0]).number() / call[2].number());
  require(call[2].number() != 0 && !std::isnan(steps), "delta can't be 0, and no bound can be NaN");
  const Tensor counts = countingTo(static_cast<int64_t>(std::clamp(steps, 0.0, 0x1p62))).as(wide);
  return combine(Binary::Add, combine(Binary::Multiply, counts, call[2].reshaped({}).as(wide)),
                 call[0].reshaped({}).as(wide))
      .as(type);
}

Tensor eyeLike(Call& call) {
  require(call[0].rank() == 2, "it takes a matrix, not {}", call[0].shape());
  const Tensor diagonals = combine(Binary::Subtract, countingTo(call[0].size(1)),
                                   countingTo(call[0].size(0)).unsqueezed(1));
  return combine(Binary::Equal, diagonals,
                 Tensor::scalar(static_cast<double>(call.integer("k")), DType::Int64))
      .as(call.type());
}

uint64_t nextSeed = 0;

// SplitMix64.
class Generator : public State {
 public:
  explicit Generator(uint64_t seed) : position_(seed) {}

  // From 0 up to 1.
  double uniform() {
    uint64_t bits = position_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<double>((bits ^ bits >> 31) >> 40) * 0x1p-24;
  }
  // By Box and Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  uint64_t position_;
};

std::unique_ptr<State> makeGenerator(const Call& call) {
  const bool isSeeded = call.attribute("seed") != nullptr;
  return std::make_unique<Generator>(isSeeded ? std::bit_cast<uint32_t>(call.real("seed"))
                                              : nextSeed++);
}

enum Distribution : uint8_t { kUniform, kNormal };

Tensor random(Call& call) {
  auto& generator = static_cast<Generator&>(*call.state);
  const bool isNormal = call.variant == kNormal;
  const double offset = call.real(isNormal ? "mean" : "low");
  const double scale = isNormal ? call.real("scale", 1) : call.real("high", 1) - offset;
  const Tensor values(DType::Float64,
                      call.has(0) ? call[0].shape() : Shape(call.integers("shape")));
  for (double& value : std::span(values.data<double>(), values.count()))
    value = offset + scale * (isNormal ? generator.normal() : generator.uniform());
  return values.as(call.type());
}

constexpr Operator kOperators[] = {
    {"ConstantOfShape", "A>f", "value", constantOfShape},
    {"EyeLike", "A>0", "dtype k", eyeLike},
    {"RandomNormal", ">f", "dtype mean scale seed shape", random, kNormal, makeGenerator},
    {"RandomNormalLike", "A>0", "dtype mean scale seed", random, kNormal, makeGenerator},
    {"RandomUniform", ">f", "dtype high low seed shape", random, kUniform, makeGenerator},
    {"RandomUniformLike", "A>0", "dtype high low seed", random, kUniform, makeGenerator},
    {"Range", "NNN>0", "stash_type=1", range},
};

}  // namespace

extern const Family kGenerators{"", kOperators};

void seedGenerators(uint64_t seed) { nextSeed = seed; }

Tensor countingTo(int64_t end) {
  Tensor counts(DType::Int64, {end});
  std::iota(counts.data<int64_t>(), counts.data<int64_t>() + end, 0);
  return counts;
}

}  // namespace tensorpress::ops
