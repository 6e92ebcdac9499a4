#include "kernels/channelwise.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

WindowOptions windowOptionsOf(const Call& call) {
  const std::string_view autoPad = call.text("auto_pad");
  const auto pads = autoPad == "VALID" ? std::span<const int64_t>() : call.integers("pads");
  return {Shape(call.integers("kernel_shape")),
          Shape(call.integers("strides")),
          Shape(call.integers("dilations")),
          {pads.begin(), pads.end()},
          autoPad == "SAME_UPPER"   ? AutoPad::SameUpper
          : autoPad == "SAME_LOWER" ? AutoPad::SameLower
                                    : AutoPad::None,
          call.flag("ceil_mode")};
}

std::unique_ptr<State> withBias(const Call& call, std::unique_ptr<Layer> layer) {
  if (layer && call.has(2)) layer->add(call[2]);
  return stateOf(std::move(layer));
}

// Null where floats are faster: rounding the inputs takes as long as multiplying them by some
// outputs.
std::unique_ptr<Layer> convolutionOfCodes(const Call& call, const ConvolutionOptions& options) {
  constexpr int64_t kFewestOutputs = 48;
  const Shape& shape = call[1].shape();
  if (options.groups != 1 || shape.rank() < 3 || shape[0] < kFewestOutputs) return nullptr;
  ScaledWeights scaled = weightsOfCodes(call, [&](const Tensor& all) {
    // The same for all outputs, or for all inputs, must stay so through the reshaping.
    const Tensor rows = (all.stride(0) == 0 ? all.sliced(0, 0, 1) : all).moved(1, -1);
    return rows.reshaped({rows.size(0), shape.count(1)})
        .broadcastTo({shape[0], shape.count(1)})
        .swapped(0, 1);
  });
  if (!scaled.weights) return nullptr;
  auto layer = std::make_unique<Convolution>(shape, options, std::move(scaled.weights));
  layer->multiplyBy(scaled.columnScales);
  return layer;
}

std::unique_ptr<State> prepareConvolution(const Call& call) {
  const ConvolutionOptions options = convolutionOptionsOf(call);
  if (call.codes != nullptr) return withBias(call, convolutionOfCodes(call, options));
  return withBias(call, std::make_unique<Convolution>(call[1], options, call.pool));
}

std::unique_ptr<State> prepareTransposed(const Call& call) {
  const TransposedOptions options{windowOptionsOf(call), call.integer("group", 1),
                                  Shape(call.integers("output_padding")),
                                  Shape(call.integers("output_shape"))};
  return withBias(call, std::make_unique<TransposedConvolution>(call[1], options, call.pool));
}

Tensor maxPool(Call& call) {
  const DType type = call[0].type();
  return pool(call[0], windowOptionsOf(call), Pooling::Max).as(type);
}

// ONNX's own test and onnxruntime disagree on what such a pool divides by.
std::unique_ptr<State> refuseUnclearMean(const Call& call) {
  const bool isDilated = std::ranges::any_of(call.integers("dilations"),
                                             [](int64_t dilation) { return dilation > 1; });
  if (isDilated && call.flag("ceil_mode") && call.flag("count_include_pad"))
    fail(Fault::Unsupported,
         "dilations are not supported with both ceil_mode and count_include_pad");
  return std::make_unique<State>();
}

Tensor averagePool(Call& call) {
  return pool(call[0], windowOptionsOf(call),
              call.flag("count_include_pad") ? Pooling::MeanWithPadding : Pooling::Mean);
}

#define TP_WINDOW "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides"

constexpr Operator kOperators[] = {
    {"AveragePool", "F>0", TP_WINDOW " ceil_mode count_include_pad", averagePool, 0,
     refuseUnclearMean},
    {"Conv", "FFf>0", TP_WINDOW " group", runLayer, 0, prepareConvolution, 0b110},
    {"ConvInteger", "AAaa>i", TP_WINDOW " group", convolveIntegers, 0, prepareIntegerConvolution,
     0b1010},
    {"ConvTranspose", "FFf>0", TP_WINDOW " group output_padding output_shape", runLayer, 0,
     prepareTransposed, 0b110},
    {"MaxPool", "S>0", TP_WINDOW " ceil_mode storage_order", maxPool},
};

}  // namespace

extern const Family kConvolutions{"", kOperators};

ConvolutionOptions convolutionOptionsOf(const Call& call) {
  return {.window = windowOptionsOf(call),
          .groups = call.integer("group", 1),
          .servesOneRun = call.pool == nullptr};
}

}  // namespace tensorpress::ops
