#include "kernels/convolution.h"

#include "kernels/channelwise.h"
#include "kernels/float_product.h"

namespace tensorpress {

bool suitsWinograd(const WindowOptions& window) {
  const auto isOne = [](int32_t size) { return size == 1; };
  return window.kernel.rank() <= 2 && !std::ranges::all_of(window.kernel, isOne) &&
         std::ranges::all_of(window.strides, isOne) && std::ranges::all_of(window.dilations, isOne);
}

Convolution::Convolution(const Shape& weights, ConvolutionOptions options)
    : Layer(weights[0], weights.rank()), options_(std::move(options)), inputs_(weights[1]) {
  options_.window.kernel = weights.part(2);
  static_cast<void>(options_.window.unplaced());
  require(weights.count() > 0, "the weights {} are empty", weights);
  require(options_.groups > 0 && weights[0] % options_.groups == 0,
          "groups, {}, does not divide the {} output channels", options_.groups, weights[0]);
  outputs_ = weights[0] / options_.groups;
}

Convolution::Convolution(const Tensor& weights, ConvolutionOptions options, MakeWeights make)
    : Convolution(weights.shape(), std::move(options)) {
  makeMatrices(weights, make);
}

Convolution::Convolution(const Shape& weights, ConvolutionOptions options,
                         std::unique_ptr<Weights> matrix)
    : Convolution(weights, std::move(options)) {
  matrices_.push_back(std::move(matrix));
}

Convolution::Convolution(const Tensor& weights, ConvolutionOptions options, PanelPool* pool)
    : Convolution(weights.shape(), std::move(options)) {
  const bool isForced =
      options_.needsWinograd || options_.unit.value_or(winograd::kDirect) != winograd::kDirect;
  if (inputs_ == 1 && outputs_ == 1 && !isForced) {
    depthwise_ = weights.floats()
                     .reshaped({channels(), weights.shape().count(2)})
                     .swapped(0, 1)
                     .contiguous();
  } else if (suitsWinograd(options_.window) && options_.unit != winograd::kDirect) {
    unpacked_ = weights.floats();
  } else {
    makeMatrices(weights.floats(), [&](const Tensor& matrix, int64_t) {
      return std::make_unique<FloatWeights>(panelsOf(matrix, pool));
    });
  }
}

void Convolution::makeMatrices(const Tensor& weights, MakeWeights make) {
  const Tensor all =
      weights.moved(1, -1).reshaped({channels(), weights.shape().count(1)}).swapped(0, 1);
  std::vector<std::unique_ptr<Weights>> matrices;
  for (int64_t first = 0; first < channels(); first += outputs_)
    matrices.push_back(make(all.sliced(1, first, outputs_), first));
  matrices_ = std::move(matrices);
}

size_t Convolution::unitFor(const Window& window, int64_t batch) const {
  if (!unpacked_) return winograd::kDirect;
  if (options_.unit) return *options_.unit;
  return winograd::chooseUnit({window, static_cast<size_t>(batch), static_cast<size_t>(inputs_),
                               static_cast<size_t>(outputs_), options_.servesOneRun},
                              options_.needsWinograd ? 2 : winograd::kDirect);
}

Shape Convolution::resultShape(const Shape& input) const {
  const Shape spatial = options_.window.over(input).outputShape();
  require(input[1] == inputs_ * options_.groups,
          "the input has {} channels, but the weights take {}", input[1],
          inputs_ * options_.groups);
  return Shape{input[0], channels()} + spatial;
}

void Convolution::compute(const Tensor& picture, const Output& out) {
  const Window window = options_.window.over(picture.shape());
  const Tensor input = withChannelsLast(picture);
  if (depthwise_) return convolveDepthwise(input, window, depthwise_, out);

  if (const size_t unit = unitFor(window, input.size(0)); unit != winograd::kDirect) {
    auto& filters = filtersByUnit_[unit];
    for (int64_t group = 0; group < options_.groups; ++group) {
      if (std::ssize(filters) == group)
        filters.push_back(std::make_unique<winograd::Filter>(
            unpacked_.sliced(0, group * outputs_, outputs_), unit));
      filters[group]->convolve(withChannelsLast(input.sliced(1, group * inputs_, inputs_)), window,
                               out.from(0, group * outputs_));
    }
    return;
  }
  if (matrices_.empty()) {
    makeMatrices(unpacked_, [&](const Tensor& matrix, int64_t) {
      const auto panels = panelsOf(matrix, nullptr);
      panels->pack();
      return std::make_unique<FloatWeights>(panels);
    });
  }
  const Tensor zeros = Tensor::zeros(DType::Float32, {inputs_});
  LeftMatrix patches{input.data(),
                     static_cast<size_t>(input.size(0) * window.outputShape().count()),
                     static_cast<size_t>(inputs_),
                     static_cast<ptrdiff_t>(pixelStrideOf(input)),
                     window.isPointwise() ? nullptr : &window,
                     zeros.data()};
  for (int64_t group = 0; group < options_.groups; ++group) {
    if (input.count() > 0) patches.values = input.data() + group * inputs_;
    matrices_[group]->multiply(patches, out.from(0, group * outputs_));
  }
}

}  // namespace tensorpress
