// Multiplies each input pixel by all taps at once, and adds the results where they belong (col2im).
#include "kernels/convolution.h"
#include "kernels/float_product.h"
#include "kernels/vector_math.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// The input position whose `tap` leads to this result, or -1.
int64_t sourceOf(const WindowAxis& axis, int64_t result, int64_t tap) {
  const int64_t place = result + axis.before - tap * axis.dilation;
  return place >= 0 && place % axis.stride == 0 && place / axis.stride < axis.output
             ? place / axis.stride
             : -1;
}

// Some neighbouring pixels of one line of the result.
struct Run {
  int64_t line, first, end;
};

// `products` is [pixels, taps, channels].
void gatherRun(const Window& window, const float* products, size_t channels, const Run& run,
               const Output& all) {
  const auto [z, y, x] = window.axes;
  const Output out = all.from(run.line * x.input + run.first, 0);
  const auto pixels = static_cast<size_t>(run.end - run.first);
  const auto termStride = static_cast<size_t>(z.kernel * y.kernel * x.kernel) * channels;
  for (size_t c = 0; c < channels; c += 4) {
    const Vec bias = out.bias != nullptr ? loadVec(out.bias + c) : wasm_f32x4_splat(0);
#pragma clang loop unroll(disable)
    for (size_t pixel = 0; pixel < pixels; ++pixel)
      storeSome(out.values + pixel * out.stride + c, bias, channels - c);
  }
  for (int64_t kz = 0; kz < z.kernel; ++kz) {
    const int64_t iz = sourceOf(z, run.line / y.input % z.input, kz);
    for (int64_t ky = 0; iz >= 0 && ky < y.kernel; ++ky) {
      const int64_t iy = sourceOf(y, run.line % y.input, ky);
      for (int64_t kx = 0; iy >= 0 && kx < x.kernel; ++kx) {
        // The result of the input at 0, from the start of the run.
        const int64_t start = x.start(0) + kx * x.dilation - run.first;
        int64_t ix = start >= 0 ? 0 : (x.stride - 1 - start) / x.stride;
        const int64_t line = (run.line / y.input / z.input * z.output + iz) * y.output + iy;
        const int64_t tap = (kz * y.kernel + ky) * x.kernel + kx;
        for (int64_t pixel = start + ix * x.stride; ix < x.output && pixel < run.end - run.first;
             ++ix, pixel += x.stride) {
          const float* const terms = products +
                                     static_cast<size_t>(line * x.output + ix) * termStride +
                                     static_cast<size_t>(tap) * channels;
          float* const sums = out.values + static_cast<size_t>(pixel) * out.stride;
#pragma clang loop unroll(disable)
          for (size_t c = 0; c < channels; c += 4) {
            const Vec scale = out.scale != nullptr ? loadVec(out.scale + c) : wasm_f32x4_splat(1);
            storeSome(sums + c, multiplyAdd(loadVec(terms + c), scale, loadVec(sums + c)),
                      channels - c);
          }
        }
      }
    }
  }
  out.finish(pixels, channels);
}

}  // namespace

TransposedConvolution::TransposedConvolution(const Tensor& weights, TransposedOptions options,
                                             PanelPool* pool)
    : Layer(weights.size(1) * Shape{options.groups}[0], weights.rank()),
      options_(std::move(options)),
      outputs_(weights.size(1)) {
  options_.window.kernel = weights.shape().part(2);
  static_cast<void>(options_.window.unplaced());
  require(weights.count() > 0 && options_.groups > 0 && weights.size(0) % options_.groups == 0,
          "groups, {}, does not divide the inputs of the weights {}", options_.groups,
          weights.shape());
  inputs_ = weights.size(0) / options_.groups;
  const Tensor all =
      weights.floats().moved(1, -1).reshaped({weights.size(0), weights.shape().count(1)});
  for (int64_t first = 0; first < weights.size(0); first += inputs_)
    matrices_.push_back(
        std::make_unique<FloatWeights>(panelsOf(all.sliced(0, first, inputs_), pool)));
}

Window TransposedConvolution::windowFor(const Shape& input) const {
  Window window = options_.window.unplaced();
  require(input.rank() == window.rank + 2 && input[1] == inputs_ * options_.groups,
          "the input {} does not suit weights for {} channels and {} more axes", input,
          inputs_ * options_.groups, window.rank);
  const AutoPad autoPad = options_.window.autoPad;
  for (int i = 0; i < window.rank; ++i) {
    WindowAxis& axis = window.axes[kWindowAxes - window.rank + i];
    axis.output = input[2 + i];
    const int64_t extra = options_.outputPadding.rank() > 0 ? options_.outputPadding[i] : 0;
    const int64_t whole = (axis.output - 1) * axis.stride + axis.extent() + extra;
    axis.input = whole - axis.before - axis.after;
    if (options_.outputShape.rank() == 0 && autoPad == AutoPad::None) continue;
    axis.input = options_.outputShape.rank() > 0 ? options_.outputShape[i - window.rank]
                                                 : axis.output * axis.stride;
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

void TransposedConvolution::compute(const Tensor& picture, const Output& out) {
  const Window window = windowFor(picture.shape());
  const Tensor input = withChannelsLast(picture);
  const int64_t pixels = input.size(0) * input.shape().count(2);
  const int64_t results = resultShape(picture.shape()).with(1, 1).count();
  const Tensor products(DType::Float32, {pixels, options_.window.kernel.count() * outputs_});
  for (int64_t group = 0; group < options_.groups; ++group) {
    matrices_[group]->multiply(
        {input.sliced(1, group * inputs_, inputs_).data(), static_cast<size_t>(pixels),
         static_cast<size_t>(inputs_), static_cast<ptrdiff_t>(pixelStrideOf(input))},
        {products.data(), static_cast<size_t>(products.size(1))});
    const int64_t width = window.axes.back().input;
    // A run stays in cache while all taps are added to it.
    const int64_t longest = std::max<int64_t>(16, 4096 / outputs_);
    parallelRanges(results, 8.0 * static_cast<double>(outputs_ + 4), [&](int64_t from, int64_t to) {
      for (int64_t count = 0; from < to; from += count) {
        count = std::min({longest, to - from, width - from % width});
        gatherRun(window, products.data(), outputs_,
                  {from / width, from % width, from % width + count},
                  out.from(0, group * outputs_));
      }
    });
  }
}

}  // namespace tensorpress
