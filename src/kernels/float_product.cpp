#include "kernels/float_product.h"

#include "kernels/micro_kernel.h"

namespace tensorpress {
namespace {

constexpr auto kMultiplyAdd = [](Vec sum, Vec a, Vec b) TP_INLINE { return multiplyAdd(a, b, sum); };

// One row has too few sums to hide a multiply-add's latency, so two steps of the depth run side by side.
TP_INLINE inline Sums<1> accumulateRow(const float* tile, const float* panel, size_t depth) {
  Sums<2> chains{};
  size_t k = 0;
#pragma clang loop unroll(disable)
  for (; k + 2 <= depth; k += 2, tile += 2 * kTileRows, panel += 2 * kPanelColumns) {
    unroll<4>([&](auto i) TP_INLINE {
      chains[i] = multiplyAdd(wasm_v128_load32_splat(tile + i / 2 * kTileRows), loadVec(panel + 4 * i), chains[i]);
    });
  }
  const Sums<1> rest = accumulate<1>(tile, panel, depth - k, kMultiplyAdd);
  return {kAdd(kAdd(chains[0], chains[2]), rest[0]), kAdd(kAdd(chains[1], chains[3]), rest[1])};
}

class FloatProduct : public Product {
 public:
  explicit FloatProduct(const Panels& panels) : panels_(panels) {
    columns = panels.columns();
    spareBytes = panels.panelBytes();
  }

  void multiplyPanel(const uint8_t* tiles, size_t rows, size_t panel, uint8_t* spare, const Output& out) const override {
    multiplyFloatPanel(reinterpret_cast<const float*>(tiles), tileSize(panels_.depth()), rows,
                       panels_.panel(panel, spare), panels_.depth(), columns - panel * kPanelColumns, out);
  }

 private:
  const Panels& panels_;
};

}  // namespace

__attribute__((noinline)) void multiplyFloatPanel(const float* tiles, size_t tileStride, size_t rows, const void* panel,
                        size_t depth, size_t columns, const Output& out) {
  const PanelWriter writer(out, columns);
  size_t row = 0;
  for (; row + 1 < rows; row += kTileRows, tiles += tileStride) {
    const auto sums = accumulate<kTileRows>(tiles, panel, depth, kMultiplyAdd);
    unroll<kTileRows>([&](auto r) TP_INLINE {
      if (row + r < rows) writer.write(row + r, sums[2 * r], sums[2 * r + 1]);
    });
  }
  if (row >= rows) return;
  const auto sums = accumulateRow(tiles, static_cast<const float*>(panel), depth);
  writer.write(row, sums[0], sums[1]);
}

void FloatWeights::multiply(const LeftMatrix& left, const Output& out) const {
  runProduct(FloatProduct(*panels_), left, out);
}

LeftMatrix rowsOf(Tensor& x) {
  const int64_t width = x.size(-1);
  x = x.floats().reshaped({x.shape().count(0, x.rank() - 1), width});
  if (width > 1 && x.stride(1) != 1) x = x.contiguous();
  return {x.data(), static_cast<size_t>(x.size(0)), static_cast<size_t>(width), width > 0 ? x.stride(0) : 0};
}

Shape shapeOfProduct(const Shape& a, const Shape& b) {
  require(a.rank() > 0 && b.rank() > 0 && a[-1] == b[std::max(0, b.rank() - 2)],
          "the shapes {} and {} can't be multiplied", a, b);
  return broadcast(a.part(0, a.rank() - 2), b.part(0, b.rank() - 2)) + a.part(a.rank() - 2, a.rank() - 1) +
         (b.rank() > 1 ? Shape{b[-1]} : Shape{});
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
  for (int64_t i = 0; i < result.size(0); ++i) forEachProduct(itemOf(a, i), itemOf(b, i), result.at(0, i), visit);
}

Tensor multiplyFloats(const Tensor& a, const Tensor& b) {
  Tensor result(DType::Float32, shapeOfProduct(a.shape(), b.shape()));
  forEachProduct(a, b.floats(), result, [](Tensor left, const Tensor& right, const Tensor& out) {
    const Panels panels(right);
    runProduct(FloatProduct(panels), rowsOf(left), {out.data(), panels.columns()});
  });
  return result;
}

}  // namespace tensorpress
