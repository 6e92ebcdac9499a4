#include "kernels/layers.h"

#include "kernels/float_product.h"

namespace tensorpress::layers {
namespace {

// Larger tiles have no correct digit left.
constexpr int64_t kLargestTile = 12;

Activation activationOf(Clamp clamp) {
  if (clamp == Clamp::None) return {};
  return clamp == Clamp::Relu ? relu() : Activation{Function::Clip, 0, 6};
}

void finish(Layer& layer, const Tensor& bias, Clamp clamp) {
  if (bias) {
    require(bias.count() == layer.channels(), "bias must have {} values, not the shape {}",
            layer.channels(), bias.shape());
    layer.add(bias);
  }
  layer.activation = activationOf(clamp);
}

// `work` takes and gives [n, c, h, w].
Tensor inLayout(const Tensor& input, bool channelsLast, FunctionRef<Tensor(const Tensor&)> work) {
  require(input.rank() == 4, "input must be {}, not {}",
          channelsLast ? "[n, h, w, c]" : "[n, c, h, w]", input.shape());
  return channelsLast ? work(input.moved(3, 1)).moved(1, 3) : work(input);
}

}  // namespace

Conv2d::Conv2d(const Tensor& weights, const Tensor& bias, const Options& options)
    : channelsLast_(options.channelsLast) {
  require(weights.rank() == 4 && weights.count() > 0, "weights must be [out, in, h, w], not {}",
          weights.shape());
  ConvolutionOptions chosen{options.window,
                            options.groups,
                            {},
                            options.algorithm == Algorithm::Winograd,
                            options.servesOneRun};
  chosen.window.kernel = weights.shape().part(2);
  const int64_t longest = std::max(weights.size(2), weights.size(3));
  const bool applies = suitsWinograd(chosen.window) && longest < kLargestTile;
  require(
      applies || !chosen.needsWinograd,
      "algorithm 'winograd' needs stride 1, dilation 1, and a kernel whose longer side is 2 to {}",
      kLargestTile - 1);
  if (options.algorithm == Algorithm::Direct || !applies) {
    chosen.unit = winograd::kDirect;
  } else if (options.unit > 0) {
    require(std::cmp_less_equal(options.unit, kLargestTile + 1 - longest),
            "unit must be from 1 to {}, not {}", kLargestTile + 1 - longest, options.unit);
    chosen.unit = options.unit;
  }
  PanelPool pool;
  layer_ = std::make_unique<Convolution>(weights, chosen, &pool);
  if (!options.servesOneRun) pool.packAll(true);
  finish(*layer_, bias, options.clamp);
}

Tensor Conv2d::run(const Tensor& input) {
  return inLayout(input, channelsLast_,
                  [&](const Tensor& picture) { return layer_->run(picture); });
}

Tensor pool2d(const Tensor& input, const Options& options, Pooling pooling) {
  const WindowOptions& window = options.window;
  for (size_t side = 0; side < window.pads.size(); ++side)
    require(window.pads[side] < window.kernel[side % 2], "padding must be smaller than the kernel");
  return inLayout(input, options.channelsLast,
                  [&](const Tensor& picture) { return pool(picture, window, pooling); });
}

Tensor linear(const Tensor& input, const Tensor& weights, const Tensor& bias, Clamp clamp) {
  require(weights.rank() == 2 && input.rank() > 0 && input.size(-1) == weights.size(1),
          "input {} and weights {} must be [..., in] and [out, in]", input.shape(),
          weights.shape());
  Linear layer(weights.swapped(0, 1), nullptr);
  finish(layer, bias, clamp);
  return layer.run(input);
}

Tensor add(const Tensor& a, const Tensor& b, Clamp clamp) {
  require(b.rank() <= a.rank() && a.shape().part(a.rank() - b.rank()) == b.shape(),
          "b, {}, must have the shape of a, {}, or of its last dimensions", b.shape(), a.shape());
  return clamp == Clamp::None ? a + b : apply(activationOf(clamp), a + b);
}

}  // namespace tensorpress::layers
