// Convolutions of [batch, channels, …] with one to three more axes. Results lie with their channels
// last, which the next layer then reads in place.
#pragma once

#include <optional>

#include "kernels/layer.h"
#include "kernels/winograd/convolve.h"

namespace tensorpress {

struct ConvolutionOptions {
  WindowOptions window;  // Its kernel is that of the weights.
  int64_t groups = 1;
  // Without one, a cost model chooses, between the direct method too unless `needsWinograd`.
  std::optional<size_t> unit;
  bool needsWinograd = false;
  bool servesOneRun = false;
};

// Whether Winograd's method can do such a convolution at all.
bool suitsWinograd(const WindowOptions& window);

class Convolution : public Layer {
 public:
  // Gets [taps × inputs, outputs], and the first of those outputs.
  using MakeWeights = FunctionRef<std::unique_ptr<Weights>(const Tensor& matrix, int64_t first)>;

  // `weights` is [outputs, inputs / groups, …], of floats.
  Convolution(const Tensor& weights, ConvolutionOptions options, PanelPool* pool);
  // By the direct method, with weights of any type.
  Convolution(const Tensor& weights, ConvolutionOptions options, MakeWeights make);

  // The same for one group, whose matrix has been made.
  Convolution(const Shape& weights, ConvolutionOptions options, std::unique_ptr<Weights> matrix);

 private:
  Convolution(const Shape& weights, ConvolutionOptions options);
  void makeMatrices(const Tensor& weights, MakeWeights make);
  [[nodiscard]] size_t unitFor(const Window& window, int64_t batch) const;
  [[nodiscard]] Shape resultShape(const Shape& input) const override;
  void compute(const Tensor& picture, const Output& out) override;

  ConvolutionOptions options_;
  int64_t inputs_, outputs_;  // of one group
  Tensor depthwise_;
  // One for each group.
  std::vector<std::unique_ptr<Weights>> matrices_;
  // The best unit depends on the input's size, so these weights are packed when that is known.
  Tensor unpacked_;
  std::array<std::vector<std::unique_ptr<winograd::Filter>>, winograd::kLargestAlpha>
      filtersByUnit_;
};

struct TransposedOptions {
  WindowOptions window;
  int64_t groups = 1;
  Shape outputPadding, outputShape;
};

class TransposedConvolution : public Layer {
 public:
  // `weights` is [inputs, outputs / groups, …].
  TransposedConvolution(const Tensor& weights, TransposedOptions options, PanelPool* pool);

 private:
  // That of the convolution which this one transposes: its input is our result.
  [[nodiscard]] Window windowFor(const Shape& input) const;
  [[nodiscard]] Shape resultShape(const Shape& input) const override;
  void compute(const Tensor& picture, const Output& out) override;

  TransposedOptions options_;
  int64_t inputs_, outputs_;  // of one group
  std::vector<std::unique_ptr<Weights>> matrices_;
};

}  // namespace tensorpress
