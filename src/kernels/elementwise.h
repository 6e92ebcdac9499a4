// Arithmetic on whole float32 tensors. An argument that nothing else refers to is written over, so
// move in what is no longer needed.
#pragma once

#include "kernels/activation.h"
#include "tensor/tensor.h"

namespace tensorpress {

// AddIntegers takes the bits of its floats for int32.
enum class Arithmetic : uint8_t { Add, Subtract, Multiply, Divide, Max, Min, AddIntegers };

Tensor apply(const Activation& activation, Tensor x);

// With broadcasting.
Tensor apply(Arithmetic arithmetic, Tensor a, Tensor b);
// Writes through `out`, which may be `a` or `b`.
void apply(Arithmetic arithmetic, const Tensor& a, const Tensor& b, const Tensor& out);

Tensor operator+(Tensor a, Tensor b);
Tensor operator-(Tensor a, Tensor b);
Tensor operator*(Tensor a, Tensor b);
Tensor operator/(Tensor a, Tensor b);

// The order in memory for a result of this shape: that of the first operand that fills it.
Shape orderAfter(std::initializer_list<const Tensor*> operands, const Shape& shape);

}  // namespace tensorpress
