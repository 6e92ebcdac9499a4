#include <cmath>

#include "kernels/layers.h"
#include "kernels/winograd/generator.h"
#include "tensors.h"

namespace tensorpress {
namespace {

// One value of [outputs, h, w], from a contiguous [channels, h, w].
double directSum(const Tensor& input, const Tensor& weights, const layers::Options& options,
                 int64_t output, int64_t y, int64_t x) {
  const WindowOptions& window = options.window;
  const int64_t taps = weights.size(2) * weights.size(3);
  const int64_t firstChannel = output / (weights.size(0) / options.groups) * weights.size(1);
  double sum = 0;
  for (int64_t i = 0; i < weights.size(1) * taps; ++i) {
    const int64_t row =
        y * window.strides[0] + i % taps / weights.size(3) * window.dilations[0] - window.pads[0];
    const int64_t column =
        x * window.strides[1] + i % weights.size(3) * window.dilations[1] - window.pads[1];
    if (row < 0 || row >= input.size(2) || column < 0 || column >= input.size(3)) continue;
    const int64_t at = ((firstChannel + i / taps) * input.size(2) + row) * input.size(3) + column;
    sum +=
        static_cast<double>(input.data()[at]) * weights.data()[output * weights.size(1) * taps + i];
  }
  return sum;
}

}  // namespace

TEST_CASE("for every unit, kernel and option, the matrices give the direct correlation") {
  const auto points = GENERATE(winograd::evenPoints(0.5), winograd::evenPoints(1),
                               winograd::evenPoints(-0.3), winograd::kAccuratePoints);
  const bool dividedInG = GENERATE(false, true);
  for (size_t unit = 1; unit <= winograd::kLargestAlpha; ++unit) {
    for (size_t kernel = 1; unit + kernel - 1 <= winograd::kLargestAlpha; ++kernel) {
      const auto m = winograd::generate(unit, kernel, points, dividedInG);
      // The form is bilinear, so it is enough that output i takes g[k] × d[j] exactly where j = i +
      // k.
      for (size_t n = 0; n < unit * kernel * m.alpha; ++n) {
        const size_t i = n % unit;
        const size_t k = n / unit % kernel;
        const size_t j = n / unit / kernel;
        double sum = 0;
        double scale = 1;
        for (size_t p = 0; p < m.alpha; ++p) {
          sum += m.a[p][i] * m.g[p][k] * m.b[j][p];
          scale += std::abs(m.a[p][i] * m.g[p][k] * m.b[j][p]);
        }
        if (std::abs(sum - (j == i + k ? 1 : 0)) > 1e-11 * scale)
          FAIL("F(" << unit << ", " << kernel << ")");
      }
    }
  }
}

TEST_CASE("every path of a convolution agrees with a float64 loop") {
  std::mt19937 random(5);
  const auto upTo = [&](int64_t most) { return static_cast<int64_t>(1 + random() % most); };
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t unit = trial % 7;
    const bool isDirect = unit < 2;
    const bool isDepthwise = isDirect && trial % 3 == 0;
    layers::Options options{
        .channelsLast = upTo(2) == 1,
        .groups = isDirect ? upTo(isDepthwise ? 12 : 2) : 1,
        .algorithm = isDirect ? layers::Algorithm::Direct : layers::Algorithm::Winograd,
        .unit = isDirect ? 0 : static_cast<size_t>(unit)};
    const int64_t inputs = isDepthwise ? 1 : upTo(9);
    Shape ofInput{1, options.groups * inputs};
    Shape ofWeights{options.groups * (isDepthwise ? 1 : upTo(12)), inputs};
    WindowOptions& window = options.window;
    window.pads = {upTo(3) - 1, upTo(3) - 1, upTo(3) - 1, upTo(3) - 1};
    for (int axis = 0; axis < 2; ++axis) {
      ofWeights.push(isDirect ? upTo(5) : 1 + upTo(8 - unit));
      window.strides.push(isDirect ? upTo(3) : 1);
      window.dilations.push(isDirect ? upTo(4) : 1);
      ofInput.push((ofWeights[-1] - 1) * window.dilations[-1] + upTo(upTo(30)));
    }
    const Tensor input = normalTensor(ofInput);
    const Tensor weights = normalTensor(ofWeights, 2);
    Tensor result = layers::Conv2d(weights, {}, options)
                        .run(options.channelsLast ? input.moved(1, 3).contiguous() : input);
    result = (options.channelsLast ? result.moved(3, 1) : result).contiguous();
    const int64_t width = result.size(3);
    const int64_t pixels = result.size(2) * width;
    for (int64_t i = 0; i < result.count(); ++i) {
      const double expected =
          directSum(input, weights, options, i / pixels, i % pixels / width, i % width);
      if (!(std::abs(result.data()[i] - expected) < 2e-3))
        FAIL("trial " << trial << ", value " << i);
    }
  }
}

TEST_CASE("a convolution needs little memory beside its input and its result") {
  const size_t unit = GENERATE(0, 4, 6);
  const layers::Options options{
      .channelsLast = true,
      .algorithm = unit == 0 ? layers::Algorithm::Direct : layers::Algorithm::Winograd,
      .unit = unit};
  layers::Conv2d layer(normalTensor({8, 8, 3, 3}), {}, options);
  const Tensor input = Tensor::zeros(DType::Float32, {1, 256, 256, 8});
  const MemoryLimit limit(input.bytes() * 3 / 2);
  REQUIRE(layer.run(input).shape() == Shape{1, 254, 254, 8});
}

}  // namespace tensorpress
