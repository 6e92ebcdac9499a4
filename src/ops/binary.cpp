// Arithmetic, logic and comparisons, with broadcasting.
#include <cmath>

#include "base/memory.h"
#include "ops/common.h"
#include "tensor/planes.h"

namespace tensorpress::ops {
namespace {

using Integer = int64_t;

// Integers wrap around, and a division by zero gives zero.
Integer wrapped(uint64_t value) { return static_cast<Integer>(value); }
uint64_t bitsOf(Integer value) { return static_cast<uint64_t>(value); }

Integer quotient(Integer a, Integer b) {
  return b == -1 ? wrapped(0 - bitsOf(a)) : b == 0 ? 0 : a / b;
}
Integer remainder(Integer a, Integer b) { return b == 0 || b == -1 ? 0 : a % b; }

// With the sign of the divisor.
Integer modulo(Integer a, Integer b) {
  const Integer rest = remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double realModulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Integer power(Integer base, Integer exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  for (uint64_t factor = bitsOf(base), left = bitsOf(exponent); left > 0;
       left /= 2, factor *= factor)
    if (left % 2 == 1) result *= factor;
  return wrapped(result);
}

template <class Compare>
constexpr ScalarFunction kComparison{
    [](double a, double b) { return Compare()(a, b) ? 1.0 : 0.0; },
    [](Integer a, Integer b) -> Integer { return Compare()(a, b) ? 1 : 0; }};

// In the order of Binary.
constexpr ScalarFunction kFunctions[] = {
    {[](double a, double b) { return a + b; },
     [](Integer a, Integer b) { return wrapped(bitsOf(a) + bitsOf(b)); }},
    {[](double a, double b) { return a - b; },
     [](Integer a, Integer b) { return wrapped(bitsOf(a) - bitsOf(b)); }},
    {[](double a, double b) { return a * b; },
     [](Integer a, Integer b) { return wrapped(bitsOf(a) * bitsOf(b)); }},
    {[](double a, double b) { return a / b; }, quotient},
    {[](double a, double b) { return a < b || std::isnan(b) ? b : a; },
     [](Integer a, Integer b) { return std::max(a, b); }},
    {[](double a, double b) { return a > b || std::isnan(b) ? b : a; },
     [](Integer a, Integer b) { return std::min(a, b); }},
    {[](double a, double b) { return std::pow(a, b); }, power},
    {realModulo, modulo},
    {[](double a, double b) { return std::fmod(a, b); }, remainder},
    {nullptr, [](Integer a, Integer b) { return a & b; }},
    {nullptr, [](Integer a, Integer b) { return a | b; }},
    {nullptr, [](Integer a, Integer b) { return a ^ b; }},
    {nullptr, [](Integer a, Integer b) { return bitsOf(b) < 64 ? wrapped(bitsOf(a) << b) : 0; }},
    {nullptr, [](Integer a, Integer b) { return a >> std::min<uint64_t>(bitsOf(b), 63); }},
    kComparison<std::equal_to<>>,
    kComparison<std::less<>>,
    kComparison<std::less_equal<>>,
    kComparison<std::greater<>>,
    kComparison<std::greater_equal<>>,
};

// Calls `visit` with the address of each tensor's element. They are broadcast to the first.
void forEachElement(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& c,
                    FunctionRef<void(const std::array<uint8_t*, 4>&)> visit) {
  const std::array views{out, a.broadcastTo(out.shape()), b.broadcastTo(out.shape()),
                         c.broadcastTo(out.shape())};
  forEachPlane({&views[0], &views[1], &views[2], &views[3]}, [&](const Plane& plane) {
    std::array<ptrdiff_t, 4> steps{};
    std::array<uint8_t*, 4> places{};
    for (size_t row = 0; row < plane.rows; ++row) {
      for (size_t i = 0; i < views.size(); ++i) {
        const auto width = static_cast<ptrdiff_t>(itemSize(views[i].type()));
        steps[i] = plane.operands[i].stride * width;
        places[i] = plane.operands[i].data +
                    static_cast<ptrdiff_t>(row) * plane.operands[i].rowStride * width;
      }
      visit(places);
      for (size_t column = 1; column < plane.columns; ++column) {
        places = {places[0] + steps[0], places[1] + steps[1], places[2] + steps[2],
                  places[3] + steps[3]};
        visit(places);
      }
    }
  });
}

Tensor combineEach(Binary binary, const Tensor& a, const Tensor& b) {
  const ScalarFunction& function = scalarFunctionOf(binary);
  const DType wide = function.ofReals != nullptr && (isFloat(a.type()) || isFloat(b.type()))
                         ? DType::Float64
                         : DType::Int64;
  const Shape shape = broadcast(a.shape(), b.shape());
  const Tensor out(wide, shape, orderAfter({&a, &b}, shape));
  forEachElement(out, a.as(wide), b.as(wide), out,
                 [&](const auto& at) { function.apply(wide, at[1], at[2], at[0]); });
  return out.as(binary >= Binary::Equal ? DType::Bool : a.type());
}

// Left to right over all inputs.
Tensor run(Call& call) {
  Tensor result = call.take(0);
  for (size_t i = 1; i < call.inputs.size(); ++i)
    result = combine(static_cast<Binary>(call.variant), std::move(result), call.take(i));
  return result;
}

Tensor average(Call& call) {
  Tensor sum = run(call);
  const Tensor count = Tensor::scalar(static_cast<double>(call.inputs.size()), sum.type());
  return combine(Binary::Divide, std::move(sum), count);
}

Tensor raise(Call& call) {
  if (call[0].type() != DType::Float32 || call[1].count() != 1 || call[1].rank() > call[0].rank())
    return run(call);
  const double exponent = call[1].number();
  if (exponent == 2) return apply({Function::Square}, call.take(0));
  if (exponent == 3) return apply({Function::Square}, call[0]) * call[0];
  if (exponent == 0.5) return squareRoot(call.take(0));
  return exponent == -1 ? apply({Function::Reciprocal}, call.take(0)) : run(call);
}

Tensor mod(Call& call) {
  return combine(call.flag("fmod") ? Binary::Remainder : Binary::Modulo, call[0], call[1]);
}

Tensor shift(Call& call) {
  return combine(call.text("direction") == "LEFT" ? Binary::ShiftLeft : Binary::ShiftRight, call[0],
                 call[1]);
}

Tensor parametricRelu(Call& call) {
  const Tensor zero = Tensor::scalar(0, call[0].type());
  Tensor below = combine(Binary::Multiply, combine(Binary::Min, call[0], zero), call[1]);
  return combine(Binary::Add, std::move(below), combine(Binary::Max, call.take(0), zero));
}

Tensor choose(Call& call) { return where(call[0], call[1], call[2]); }

constexpr Operator binary(const char* name, const char* signature, Binary kind) {
  return {name, signature, "", run, numberOf(kind)};
}

constexpr Operator kOperators[] = {
    binary("Add", "AA>0", Binary::Add),
    binary("And", "AA>b", Binary::And),
    binary("BitwiseAnd", "AA>0", Binary::And),
    binary("BitwiseOr", "AA>0", Binary::Or),
    binary("BitwiseXor", "AA>0", Binary::Xor),
    binary("Div", "NN>0", Binary::Divide),
    binary("Equal", "AA>b", Binary::Equal),
    binary("Greater", "NN>b", Binary::Greater),
    binary("GreaterOrEqual", "NN>b", Binary::GreaterOrEqual),
    binary("Less", "NN>b", Binary::Less),
    binary("LessOrEqual", "NN>b", Binary::LessOrEqual),
    binary("Max", "N*>0", Binary::Max),
    binary("Min", "N*>0", Binary::Min),
    binary("Mul", "AA>0", Binary::Multiply),
    binary("Or", "AA>b", Binary::Or),
    binary("Sub", "AA>0", Binary::Subtract),
    binary("Sum", "A*>0", Binary::Add),
    binary("Xor", "AA>b", Binary::Xor),
    {"BitShift", "NN>0", "direction=LEFT|RIGHT", shift},
    {"Mean", "N*>0", "", average, numberOf(Binary::Add)},
    {"Mod", "NN>0", "fmod", mod},
    {"Pow", "NA>0", "", raise, numberOf(Binary::Power)},
    {"PRelu", "NN>0", "", parametricRelu},
    {"Where", "AAA>1", "", choose},
};

}  // namespace

extern const Family kBinary{"", kOperators};

void ScalarFunction::apply(DType type, const void* a, const void* b, void* result) const {
  if (type == DType::Float64) return store(result, ofReals(load<double>(a), load<double>(b)));
  store(result, ofIntegers(load<Integer>(a), load<Integer>(b)));
}

const ScalarFunction& scalarFunctionOf(Binary binary) { return kFunctions[numberOf(binary)]; }

Tensor combine(Binary binary, Tensor a, Tensor b) {
  require(a.type() == b.type() || binary == Binary::Power,
          "its inputs are {} and {}, but must have one type", nameOf(a.type()), nameOf(b.type()));
  static_assert(numberOf(Binary::Min) == numberOf(Arithmetic::Min));
  if (a.type() == DType::Float32 && binary <= Binary::Min)
    return apply(static_cast<Arithmetic>(binary), std::move(a), std::move(b));
  if (a.type() != DType::Int32 || binary != Binary::Add) return combineEach(binary, a, b);
  a = a.reinterpreted(DType::Float32);
  return apply(Arithmetic::AddIntegers, std::move(a), b.reinterpreted(DType::Float32))
      .reinterpreted(DType::Int32);
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast(condition.shape(), broadcast(a.shape(), b.shape()));
  Tensor out(a.type(), shape, orderAfter({&a, &b}, shape));
  withWord(itemSize(a.type()), [&]<class Word>(Word) {
    forEachElement(out, condition.as(DType::Bool), a, b.as(a.type()),
                   [](const auto& at) { store(at[0], load<Word>(*at[1] != 0 ? at[2] : at[3])); });
  });
  return out;
}

}  // namespace tensorpress::ops
