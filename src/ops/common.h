// What several families of operators share.
#pragma once

#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/integer_product.h"
#include "kernels/reduce.h"
#include "ops/operator.h"
#include "tensor/arrange.h"

namespace tensorpress::ops {

// For an Operator's variant.
template <class Enum>
constexpr int numberOf(Enum value) {
  return static_cast<int>(value);
}

// binary.cpp. float32 takes the SIMD kernels. All else goes value by value, as float64 or int64.
enum class Binary : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Max,
  Min,
  Power,
  Modulo,
  Remainder,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
};
struct ScalarFunction {
  double (*ofReals)(double, double);
  int64_t (*ofIntegers)(int64_t, int64_t);

  // On values of a wide type.
  void apply(DType type, const void* a, const void* b, void* result) const;
};
const ScalarFunction& scalarFunctionOf(Binary binary);
constexpr DType wideTypeOf(DType type) { return isFloat(type) ? DType::Float64 : DType::Int64; }
Tensor combine(Binary binary, Tensor a, Tensor b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);

// unary.cpp
Tensor mapReals(const Tensor& x, FunctionRef<double(double)> function);
Tensor logarithm(const Tensor& x);
Tensor exponential(Tensor x);
Tensor squareRoot(Tensor x);
Tensor runActivation(Call& call);

// reductions.cpp. `axes` has a bit for each. They stay, with one position.
uint32_t axesAsBits(std::span<const int64_t> axes, int rank);
constexpr uint32_t axesFrom(int first, int rank) { return (1U << rank) - (1U << first); }
Tensor reduce(Binary binary, const Tensor& x, uint32_t axes);
Tensor mean(const Tensor& x, uint32_t axes);

// normalization.cpp
Tensor normalize(Tensor x, uint32_t axes, const Normalization& how);
Tensor softmaxOf(const Call& call, Tensor scores);
// A value for each channel, in the shape that is broadcast to [batch, channels, …].
Tensor asChannels(const Tensor& values, int rank);
// What a BatchNormalization with constant statistics does.
class AffineState : public State {
 public:
  Tensor scale, shift;
};

// products.cpp
Tensor multiplyMatrices(const Tensor& a, const Tensor& b);
std::unique_ptr<State> stateOf(std::unique_ptr<Layer> layer);
Tensor runLayer(Call& call);
// `matrixOf` gives [depth, columns] of the codes, and of each tensor of their shape. Null where the
// scales or the zero points vary in a way that the integer product can't take.
struct ScaledWeights {
  std::unique_ptr<Weights> weights;
  Tensor columnScales;
};
ScaledWeights weightsOfCodes(const Call& call, FunctionRef<Tensor(const Tensor&)> matrixOf);

// convolutions.cpp
ConvolutionOptions convolutionOptionsOf(const Call& call);

// quantization.cpp. The inputs are those of DynamicQuantizeMatMul, and then the inputs' scales.
std::unique_ptr<State> prepareDynamicProduct(const Call& call);
std::unique_ptr<Layer> dynamicLinear(const Tensor& codes, const Tensor& scales,
                                     const Tensor& zeroPoints, PanelPool* pool,
                                     Rounding rounding = Rounding::ToBytes,
                                     const Tensor& inputScales = {});
Tensor multiplyIntegers(const Tensor& a, const Tensor& aZero, const Tensor& b, const Tensor& bZero);
std::unique_ptr<State> prepareIntegerConvolution(const Call& call);
Tensor convolveIntegers(Call& call);
// Repeats each position `block` times, up to `length`.
Tensor repeatBlocks(const Tensor& values, int64_t axis, int64_t block, int64_t length);

// recurrent.cpp
std::unique_ptr<State> prepareQuantizedLstm(const Call& call);
Tensor runRecurrent(Call& call);

// attention.cpp. Between [batch, positions, heads × width] and [batch, heads, positions, width].
Tensor splitHeads(const Tensor& x, int64_t heads);
Tensor joinHeads(const Tensor& x);

// indexing.cpp
Tensor gather(const Tensor& data, int64_t axis, const Tensor& indices);

// generators.cpp. From 0 up, as int64.
Tensor countingTo(int64_t end);

}  // namespace tensorpress::ops
