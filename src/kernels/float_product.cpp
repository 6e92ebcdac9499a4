#include "kernels/float_product.h"

#include "kernels/micro_kernel.h"
#include "kernels/row_product.h"

namespace tensorpress {
namespace {

constexpr auto kMultiplyAdd = [](Vec sum, Vec a, Vec b)
                                  TP_INLINE { return multiplyAdd(a, b, sum); };

class FloatProduct : public Product {
 public:
  explicit FloatProduct(const Panels& panels) : panels_(panels) {
    columns = panels.columns();
    spareBytes = panels.panelBytes();
  }

  void multiplyPanel(const uint8_t* tiles, size_t rows, size_t panel, uint8_t* spare,
                     const Output& out) const override {
    multiplyFloatPanel(reinterpret_cast<const float*>(tiles), tileSize(panels_.depth()), rows,
                       panels_.panel(panel, spare), panels_.depth(),
                       columns - panel * kPanelColumns, out);
  }

 private:
  const Panels& panels_;
};

void multiplyByPanels(const LeftMatrix& left, const Panels& panels, const Output& out) {
  if (left.rows == 1 && left.window == nullptr) return multiplyRow(left.values, panels, out);
  runProduct(FloatProduct(panels), left, out);
}

}  // namespace

__attribute__((noinline)) void multiplyFloatPanel(const float* tiles, size_t tileStride,
                                                  size_t rows, const void* panel, size_t depth,
                                                  size_t columns, const Output& out) {
  const PanelWriter writer(out, columns);
  for (size_t row = 0; row < rows; row += kTileRows, tiles += tileStride) {
    const auto sums = accumulate<kTileRows>(tiles, panel, depth, kMultiplyAdd);
    unroll<kTileRows>([&](auto r) TP_INLINE {
      if (row + r < rows) writer.write(row + r, sums[2 * r], sums[2 * r + 1]);
    });
  }
}

void FloatWeights::multiply(const LeftMatrix& left, const Output& out) const {
  multiplyByPanels(left, *panels_, out);
}

LeftMatrix rowsOf(Tensor& x) {
  const int64_t width = x.size(-1);
  x = x.floats().reshaped({x.shape().count(0, x.rank() - 1), width});
  if (width > 1 && x.stride(1) != 1) x = x.contiguous();
  return {x.data(), static_cast<size_t>(x.size(0)), static_cast<size_t>(width),
          width > 0 ? x.stride(0) : 0};
}

Shape shapeOfProduct(const Shape& a, const Shape& b) {
  require(a.rank() > 0 && b.rank() > 0 && a[-1] == b[std::max(0, b.rank() - 2)],
          "the shapes {} and {} can't be multiplied", a, b);
  return broadcast(a.part(0, a.rank() - 2), b.part(0, b.rank() - 2)) +
         a.part(a.rank() - 2, a.rank() - 1) + (b.rank() > 1 ? Shape{b[-1]} : Shape{});
}

void forEachProduct(const Tensor& a, const Tensor& b, const Tensor& result,
                    FunctionRef<void(Tensor, const Tensor&, const Tensor&)> visit) {
  if (result.count() == 0) return;
  if (b.rank() == 1) return forEachProduct(a, b.unsqueezed(1), result.unsqueezed(-1), visit);
  if (a.rank() == 1) return forEachProduct(a.unsqueezed(0), b, result.unsqueezed(-2), visit);
  // All rows that meet the same matrix go through one product.
  if (b.rank() == 2) return visit(a, b, result);
  const auto itemOf = [&](const Tensor& stack, int64_t i) {
    return stack.rank() < result.rank() ? stack : stack.at(0, stack.size(0) == 1 ? 0 : i);
  };
  for (int64_t i = 0; i < result.size(0); ++i)
    forEachProduct(itemOf(a, i), itemOf(b, i), result.at(0, i), visit);
}

Tensor multiplyFloats(const Tensor& a, const Tensor& b) {
  Tensor result(DType::Float32, shapeOfProduct(a.shape(), b.shape()));
  forEachProduct(a, b.floats(), result, [](Tensor left, const Tensor& right, const Tensor& out) {
    const Panels panels(right);
    multiplyByPanels(rowsOf(left), panels, {out.data(), panels.columns()});
  });
  return result;
}

}  // namespace tensorpress
