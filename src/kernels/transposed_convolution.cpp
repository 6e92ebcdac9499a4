// Multiplies each input pixel by all taps at once, and adds the results where they belong (col2im).
#include "kernels/convolution.h"
#include "kernels/float_product.h"
#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// Calls `visit(tap, position)` for each tap that leads from an input position to this result.
template <class Visit>
TP_INLINE inline void forEachSource(const WindowAxis& axis, int64_t result, Visit visit) {
  const int64_t place = result + axis.before;
  if (place < 0) return;
  for (int64_t position = std::min(axis.output - 1, place / axis.stride); position >= 0; --position) {
    const int64_t distance = place - position * axis.stride;
    if (distance >= axis.extent()) return;
    if (axis.dilation == 1) {
      visit(distance, position);
    } else if (distance % axis.dilation == 0) {
      visit(distance / axis.dilation, position);
    }
  }
}

// `products` is [pixels, taps, channels].
void gatherPixels(const Window& window, const float* products, size_t channels, size_t from, size_t to, const Output& out) {
  const auto [z, y, x] = window.axes;
  const auto width = static_cast<size_t>(x.input);
  for (size_t pixel = from; pixel < to; ++pixel) {
    const size_t line = pixel / width;
    const auto height = static_cast<size_t>(y.input);
    const auto depth = static_cast<size_t>(z.input);
    float* const sums = out.values + pixel * out.stride;
    const auto change = [&](auto valueAt) TP_INLINE {
#pragma clang loop unroll(disable)
      for (size_t c = 0; c < channels; c += 4) storeSome(sums + c, valueAt(c), channels - c);
    };
    change([&](size_t c) TP_INLINE { return out.bias != nullptr ? loadVec(out.bias + c) : wasm_f32x4_splat(0); });
    forEachSource(z, line / height % depth, [&](int64_t kz, int64_t iz) TP_INLINE {
      forEachSource(y, line % height, [&](int64_t ky, int64_t iy) TP_INLINE {
        forEachSource(x, pixel % width, [&](int64_t kx, int64_t ix) TP_INLINE {
          const int64_t source = ((static_cast<int64_t>(line / height / depth) * z.output + iz) * y.output + iy) * x.output + ix;
          const float* const terms = products + (((source * z.kernel + kz) * y.kernel + ky) * x.kernel + kx) * channels;
          change([&](size_t c) TP_INLINE {
            const Vec scale = out.scale != nullptr ? loadVec(out.scale + c) : wasm_f32x4_splat(1);
            return multiplyAdd(loadVec(terms + c), scale, loadVec(sums + c));
          });
        });
      });
    });
  }
  out.from(from, 0).finish(to - from, channels);
}

}  // namespace

TransposedConvolution::TransposedConvolution(const Tensor& weights, TransposedOptions options, PanelPool* pool)
    : Layer(weights.size(1) * Shape{options.groups}[0], weights.rank()), options_(std::move(options)), outputs_(weights.size(1)) {
  options_.window.kernel = weights.shape().part(2);
  static_cast<void>(options_.window.unplaced());
  require(weights.count() > 0 && options_.groups > 0 && weights.size(0) % options_.groups == 0,
          "groups, {}, does not divide the inputs of the weights {}", options_.groups, weights.shape());
  inputs_ = weights.size(0) / options_.groups;
  const Tensor all = weights.floats().moved(1, -1).reshaped({weights.size(0), weights.shape().count(1)});
  for (int64_t first = 0; first < weights.size(0); first += inputs_)
    matrices_.push_back(std::make_unique<FloatWeights>(panelsOf(all.sliced(0, first, inputs_), pool)));
}

Window TransposedConvolution::windowFor(const Shape& input) const {
  Window window = options_.window.unplaced();
  require(input.rank() == window.rank + 2 && input[1] == inputs_ * options_.groups,
          "the input {} does not suit weights for {} channels and {} more axes", input, inputs_ * options_.groups, window.rank);
  const AutoPad autoPad = options_.window.autoPad;
  for (int i = 0; i < window.rank; ++i) {
    WindowAxis& axis = window.axes[kWindowAxes - window.rank + i];
    axis.output = input[2 + i];
    const int64_t extra = options_.outputPadding.rank() > 0 ? options_.outputPadding[i] : 0;
    const int64_t whole = (axis.output - 1) * axis.stride + axis.extent() + extra;
    axis.input = whole - axis.before - axis.after;
    if (options_.outputShape.rank() == 0 && autoPad == AutoPad::None) continue;
    axis.input = options_.outputShape.rank() > 0 ? options_.outputShape[i - window.rank] : axis.output * axis.stride;
    const int64_t total = std::max<int64_t>(0, whole - axis.input);
    axis.before = autoPad == AutoPad::SameUpper ? total / 2 : total - total / 2;
  }
  return window;
}

Shape TransposedConvolution::resultShape(const Shape& input) const {
  const Window window = windowFor(input);
  Shape shape{input[0], channels()};
  for (int i = 0; i < window.rank; ++i) shape.push(window.along(i).input);
  return shape;
}

void TransposedConvolution::compute(const Tensor& given, const Output& out) {
  const Window window = windowFor(given.shape());
  const Tensor input = withChannelsLast(given);
  const int64_t pixels = input.size(0) * input.shape().count(2);
  const int64_t results = resultShape(given.shape()).with(1, 1).count();
  const Tensor products(DType::Float32, {pixels, options_.window.kernel.count() * outputs_});
  for (int64_t group = 0; group < options_.groups; ++group) {
    matrices_[group]->multiply({input.sliced(1, group * inputs_, inputs_).data(), static_cast<size_t>(pixels), static_cast<size_t>(inputs_),
                                static_cast<ptrdiff_t>(pixelStrideOf(input))},
                               {products.data(), static_cast<size_t>(products.size(1))});
    constexpr double kWorkOfAPixel = 200;
    parallelRanges(results, kWorkOfAPixel + 8.0 * outputs_, [&](size_t from, size_t to) {
      gatherPixels(window, products.data(), outputs_, from, to, out.from(0, group * outputs_));
    });
  }
}

}  // namespace tensorpress
