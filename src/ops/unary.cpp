// Functions of one value. On float32, the common ones are an Activation, which a layer can take in.
#include <cmath>
#include <limits>

#include "ops/common.h"

namespace tensorpress::ops {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Those that an Activation needs more than its Function for.
enum Special : uint8_t { kRelu = 100, kNegative };

Activation activationOf(const Call& call) {
  if (call.variant == kRelu) return relu();
  if (call.variant == kNegative) return {.gain = -1};
  const auto function = static_cast<Function>(call.variant);
  const auto bound = [&](size_t input, const char* name, float usual) {
    return call.has(input) ? static_cast<float>(call[input].number()) : call.real(name, usual);
  };
  switch (function) {
    case Function::Clip: return {function, bound(1, "min", -kInfinity), bound(2, "max", kInfinity)};
    case Function::LeakyRelu: return {function, call.real("alpha", 0.01F)};
    case Function::HardSigmoid:
      return {function, call.real("alpha", 0.2F), call.real("beta", 0.5F)};
    case Function::HardSwish: return {function, 1.F / 6, 0.5F};
    case Function::Gelu:
      return {call.text("approximate") == "tanh" ? Function::GeluByTanh : function};
    default: return {function, call.real("alpha", 1)};
  }
}

std::unique_ptr<State> prepare(const Call& call) {
  if (call.type() != DType::Float32) return nullptr;
  auto state = std::make_unique<State>();
  state->activation = activationOf(call);
  return state;
}

double ofReal(Function function, double x) {
  switch (function) {
    case Function::Sigmoid: return 1 / (1 + std::exp(-x));
    case Function::Tanh: return std::tanh(x);
    case Function::Erf: return std::erf(x);
    case Function::Exp: return std::exp(x);
    case Function::Sqrt: return std::sqrt(x);
    case Function::Reciprocal: return 1 / x;
    case Function::Floor: return std::floor(x);
    case Function::Ceil: return std::ceil(x);
    case Function::Round: return std::nearbyint(x);
    case Function::Sin: return std::sin(x);
    case Function::Cos: return std::cos(x);
    default: return std::abs(x);
  }
}

Tensor negative(const Tensor& x) {
  return combine(Binary::Multiply, x, Tensor::scalar(-1, x.type()));
}

Tensor clip(const Call& call) {
  Tensor x = call[0];
  const auto limit = [&](size_t input, const char* name, Binary binary) {
    if (call.has(input)) x = combine(binary, x, call[input].reshaped({}));
    if (call.attribute(name) != nullptr)
      x = combine(binary, x, Tensor::scalar(call.real(name), x.type()));
  };
  limit(1, "min", Binary::Max);
  limit(2, "max", Binary::Min);
  return x;
}

Tensor run(Call& call) {
  if (call.state != nullptr) return runActivation(call);
  const Tensor& x = call[0];
  if (call.variant == kRelu) return combine(Binary::Max, x, Tensor::scalar(0, x.type()));
  if (call.variant == kNegative) return negative(x);
  const auto function = static_cast<Function>(call.variant);
  if (function == Function::Clip) return clip(call);
  if (function == Function::Abs && !isFloat(x.type()))
    return where(combine(Binary::Less, x, Tensor::scalar(0, x.type())), negative(x), x);
  return mapReals(x, [&](double value) { return ofReal(function, value); });
}

// The rarer ones, which go value by value.
enum Rare : uint8_t {
  kLog,
  kLog1p,
  kExpm1,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kSign,
  kSoftplus,
  kSoftsign,
  kMish,
  kElu,
  kSelu,
  kCelu,
  kThresholdedRelu,
  kShrink,
};

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Tensor runRare(Call& call) {
  const int rare = call.variant;
  const double alpha = call.real("alpha", rare == kSelu ? 1.67326319F : 1);
  const double gamma = call.real("gamma", rare == kSelu ? 1.05070102F : 1);
  const double bias = call.real("bias");
  const double lambda = call.real("lambd", 0.5F);
  return mapReals(call[0], [&](double x) -> double {
    switch (rare) {
      case kLog: return std::log(x);
      case kLog1p: return std::log1p(x);
      case kExpm1: return std::expm1(x);
      case kTan: return std::sin(x) / std::cos(x);
      case kAsin: return std::asin(x);
      case kAcos: return std::acos(x);
      case kAtan: return std::atan(x);
      case kSinh: return std::sinh(x);
      case kCosh: return std::cosh(x);
      case kAsinh: return std::asinh(x);
      case kAcosh: return std::acosh(x);
      case kAtanh: return std::atanh(x);
      case kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
      case kSoftplus: return softplus(x);
      case kSoftsign: return x / (1 + std::abs(x));
      case kMish: return x * std::tanh(softplus(x));
      case kCelu: return x > 0 ? x : alpha * std::expm1(x / alpha);
      case kThresholdedRelu: return x > alpha ? x : 0;
      case kShrink: return x < -lambda ? x + bias : x > lambda ? x - bias : 0;
      default: return gamma * (x > 0 ? x : alpha * std::expm1(x));
    }
  });
}

Tensor isNan(Call& call) {
  return combine(Binary::Equal, combine(Binary::Equal, call[0], call[0]),
                 Tensor::scalar(0, DType::Bool));
}

Tensor isInfinite(Call& call) {
  const bool above = call.flag("detect_positive", true);
  const bool below = call.flag("detect_negative", true);
  return mapReals(call[0],
                  [&](double x) { return std::isinf(x) && (x > 0 ? above : below) ? 1.0 : 0.0; })
      .as(DType::Bool);
}

Tensor logicalNot(Call& call) {
  return combine(Binary::Equal, call[0], Tensor::scalar(0, call[0].type()));
}

Tensor bitwiseNot(Call& call) {
  return combine(Binary::Xor, call[0], Tensor::scalar(-1, DType::Int64).as(call[0].type()));
}

Tensor castTo(Call& call) {
  // Halves are float32 while a model runs, but they have been rounded as halves.
  return call[0].as(onnx::dtypeOf(call.outputType).value_or(call.type())).as(call.type());
}

template <class Kind>
constexpr Operator activation(const char* name, const char* signature, Kind kind,
                              const char* attributes = "") {
  return {name, signature, attributes, run, numberOf(kind), prepare, 0b110};
}

constexpr Operator rare(const char* name, Rare kind, const char* attributes = "") {
  return {name, "N>0", attributes, runRare, kind};
}

constexpr Operator kOperators[] = {
    activation("Abs", "N>0", Function::Abs),
    activation("Ceil", "N>0", Function::Ceil),
    activation("Clip", "Nnn>0", Function::Clip, "min max"),
    activation("Cos", "N>0", Function::Cos),
    activation("Erf", "N>0", Function::Erf),
    activation("Exp", "N>0", Function::Exp),
    activation("Floor", "N>0", Function::Floor),
    activation("Gelu", "F>0", Function::Gelu, "approximate=none|tanh"),
    activation("HardSigmoid", "F>0", Function::HardSigmoid, "alpha beta"),
    activation("HardSwish", "F>0", Function::HardSwish),
    activation("LeakyRelu", "F>0", Function::LeakyRelu, "alpha"),
    activation("Neg", "N>0", kNegative),
    activation("Reciprocal", "N>0", Function::Reciprocal),
    activation("Relu", "N>0", kRelu),
    activation("Round", "N>0", Function::Round),
    activation("Sigmoid", "N>0", Function::Sigmoid),
    activation("Sin", "N>0", Function::Sin),
    activation("Sqrt", "N>0", Function::Sqrt),
    activation("Swish", "F>0", Function::Swish, "alpha"),
    activation("Tanh", "N>0", Function::Tanh),
    rare("Acos", kAcos),
    rare("Acosh", kAcosh),
    rare("Asin", kAsin),
    rare("Asinh", kAsinh),
    rare("Atan", kAtan),
    rare("Atanh", kAtanh),
    rare("Celu", kCelu, "alpha"),
    rare("Cosh", kCosh),
    rare("Elu", kElu, "alpha"),
    rare("Expm1", kExpm1),
    rare("Log", kLog),
    rare("Log1p", kLog1p),
    rare("Mish", kMish),
    rare("Selu", kSelu, "alpha gamma"),
    rare("Shrink", kShrink, "bias lambd"),
    rare("Sign", kSign),
    rare("Sinh", kSinh),
    rare("Softplus", kSoftplus),
    rare("Softsign", kSoftsign),
    rare("Tan", kTan),
    rare("ThresholdedRelu", kThresholdedRelu, "alpha"),
    {"BitwiseNot", "A>0", "", bitwiseNot},
    {"Cast", "A>0", "to saturate round_mode", castTo},
    {"CastLike", "AA>1", "saturate round_mode", castTo},
    {"IsInf", "N>b", "detect_negative detect_positive", isInfinite},
    {"IsNaN", "N>b", "", isNan},
    {"Not", "A>b", "", logicalNot},
};

}  // namespace

extern const Family kUnary{"", kOperators};

Tensor mapReals(const Tensor& x, FunctionRef<double(double)> function) {
  const Tensor values = x.type() == DType::Float64 ? x.copy() : x.as(DType::Float64);
  for (double& value : std::span(values.data<double>(), values.count())) value = function(value);
  return values.as(x.type());
}

Tensor logarithm(const Tensor& x) {
  return mapReals(x, [](double value) { return std::log(value); });
}

Tensor exponential(Tensor x) {
  if (x.type() == DType::Float32) return apply({Function::Exp}, std::move(x));
  return mapReals(x, [](double value) { return std::exp(value); });
}

Tensor squareRoot(Tensor x) {
  if (x.type() == DType::Float32) return apply({Function::Sqrt}, std::move(x));
  return mapReals(x, [](double value) { return std::sqrt(value); });
}

Tensor runActivation(Call& call) {
  Tensor result = apply(call.state->activation.value_or(Activation()), call.take(0));
  while (result.rank() < call.state->leastRank) result = result.unsqueezed(0);
  return result;
}

}  // namespace tensorpress::ops
