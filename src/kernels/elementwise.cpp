#include "kernels/elementwise.h"

#include "kernels/vector_math.h"
#include "tensor/parallel.h"
#include "tensor/planes.h"

namespace tensorpress {
namespace {

// In multiply-adds of a matrix product.
constexpr double kWorkOfAnActivation = 8;

// The loop of each row is chosen once: `a` is whole or repeats one value, and so is `b`.
template <class Combine>
void combinePlane(const Plane& plane, Combine combine) {
  const auto [out, a, b, unused] = plane.operands;
  const size_t columns = plane.columns;
  const bool isVector = out.stride == 1 && (a.stride | b.stride) == 1;
  for (size_t row = 0; row < plane.rows; ++row) {
    float* const to = out.row<float>(row);
    const float* const x = a.row<float>(row);
    const float* const y = b.row<float>(row);
    const auto fill = [&](auto valueAt) TP_INLINE {
#pragma clang loop unroll(disable)
      for (size_t i = 0; i < columns; i += 4) storeSome(to + i, valueAt(i), columns - i);
    };
    const Vec firstX = wasm_v128_load32_splat(x);
    const Vec firstY = wasm_v128_load32_splat(y);
    if (!isVector) {
#pragma clang loop unroll(disable)
      for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(columns); ++i) {
        const Vec result = combine(wasm_v128_load32_splat(x + i * a.stride),
                                   wasm_v128_load32_splat(y + i * b.stride));
        wasm_v128_store32_lane(to + i * out.stride, result, 0);
      }
    } else if (b.stride == 0) {
      fill([&](size_t i) TP_INLINE { return combine(loadVec(x + i), firstY); });
    } else if (a.stride == 0) {
      fill([&](size_t i) TP_INLINE { return combine(firstX, loadVec(y + i)); });
    } else {
      fill([&](size_t i) TP_INLINE { return combine(loadVec(x + i), loadVec(y + i)); });
    }
  }
}

template <class Combine>
void combineAll(const Tensor& a, const Tensor& b, const Tensor& out, Combine combine) {
  forEachPlane({&out, &a, &b}, [&](const Plane& plane) { combinePlane(plane, combine); });
}

// An operand that lies the other way is transposed first, which is faster than reading it so.
Tensor alignedWith(const Tensor& out, const Tensor& operand) {
  Tensor view = operand.floats().broadcastTo(out.shape());
  if (operand.count() < out.count() || view.liesAs(out) || out.rank() == 0) return view;
  const Shape order = out.order();
  return view.stride(order[-1]) == 1 ? view : view.inOrder(order);
}

}  // namespace

Shape orderAfter(std::initializer_list<const Tensor*> operands, const Shape& shape) {
  for (const Tensor* const operand : operands)
    if (operand->shape() == shape && operand->storage().size() >= operand->bytes())
      return operand->order();
  return Shape::allAxes(shape.rank());
}

Tensor apply(const Activation& activation, Tensor x) {
  if (x.type() != DType::Float32 || !x.isDense()) x = x.floats().dense();
  Tensor out = x.isReusable() ? x : Tensor(DType::Float32, x.shape(), x.order());
  // Ranges end at whole vectors, so the result is the same on any number of threads.
  const auto count = static_cast<size_t>(x.count());
  parallelRanges(divideUp(count, 4), 4 * kWorkOfAnActivation, [&](size_t from, size_t to) {
    activate(activation, x.data() + 4 * from, out.data() + 4 * from,
             std::min(count, 4 * to) - 4 * from);
  });
  return out;
}

void apply(Arithmetic arithmetic, const Tensor& a, const Tensor& b, const Tensor& out) {
  const Tensor x = alignedWith(out, a);
  const Tensor y = alignedWith(out, b);
  switch (arithmetic) {
    case Arithmetic::Add: return combineAll(x, y, out, kAdd);
    case Arithmetic::Subtract:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_f32x4_sub(p, q); });
    case Arithmetic::Multiply:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_f32x4_mul(p, q); });
    case Arithmetic::Divide:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_f32x4_div(p, q); });
    case Arithmetic::AddIntegers:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_i32x4_add(p, q); });
    case Arithmetic::Max:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_f32x4_max(p, q); });
    case Arithmetic::Min:
      return combineAll(x, y, out, [](Vec p, Vec q) { return wasm_f32x4_min(p, q); });
  }
}

Tensor apply(Arithmetic arithmetic, Tensor a, Tensor b) {
  const Shape shape = broadcast(a.shape(), b.shape());
  const auto canHold = [&](const Tensor& operand) {
    return operand.type() == DType::Float32 && operand.shape() == shape && operand.isReusable();
  };
  if (canHold(a)) {
    apply(arithmetic, a, b, a);
    return a;
  }
  if (canHold(b)) {
    apply(arithmetic, a, b, b);
    return b;
  }
  Tensor out(DType::Float32, shape, orderAfter({&a, &b}, shape));
  apply(arithmetic, a, b, out);
  return out;
}

Tensor operator+(Tensor a, Tensor b) { return apply(Arithmetic::Add, std::move(a), std::move(b)); }
Tensor operator-(Tensor a, Tensor b) {
  return apply(Arithmetic::Subtract, std::move(a), std::move(b));
}
Tensor operator*(Tensor a, Tensor b) {
  return apply(Arithmetic::Multiply, std::move(a), std::move(b));
}
Tensor operator/(Tensor a, Tensor b) {
  return apply(Arithmetic::Divide, std::move(a), std::move(b));
}

}  // namespace tensorpress
