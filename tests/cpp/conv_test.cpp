#include "kernels/conv.h"

#include <cmath>

#include "support.h"
#include "kernels/winograd/generator.h"

namespace tensorpress {
namespace {

double directSum(const ConvShape& s, const std::vector<float>& input,
                 const std::vector<float>& weights, size_t output, size_t y, size_t x) {
  const size_t taps = s.y.kernel * s.x.kernel;
  double sum = 0;
  for (size_t i = 0; i < s.inputs * taps; ++i) {
    const size_t channel = output / s.outputs * s.inputs + i / taps;
    const size_t row = y * s.y.stride + i % taps / s.x.kernel * s.y.dilation - s.y.padding;
    const size_t column = x * s.x.stride + i % s.x.kernel * s.x.dilation - s.x.padding;
    if (row >= s.y.input || column >= s.x.input) continue;  // Negative ones have wrapped.
    const size_t pixel = row * s.x.input + column;
    const size_t at = s.channelsLast != 0 ? pixel * s.groups * s.inputs + channel
                                          : channel * s.y.input * s.x.input + pixel;
    sum += static_cast<double>(input[at]) * weights[output * s.inputs * taps + i];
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

TEST_CASE("every path agrees with a float64 loop, within exactly the memory that it asks for") {
  std::mt19937 random(5);
  const auto upTo = [&](uint32_t most) { return static_cast<uint32_t>(1 + random() % most); };
  for (int trial = 0; trial < 300; ++trial) {
    const size_t unit = trial % 7;
    const auto axis = [&] {
      ConvAxis a{0, upTo(upTo(45)), upTo(unit == kDirect ? 5 : 9 - unit), 1, 1, upTo(3) - 1};
      if (unit == kDirect) a.stride = upTo(3), a.dilation = upTo(4);
      a.input = std::max<int>(
          1, (a.output - 1) * a.stride + (a.kernel - 1) * a.dilation + 1 - 2 * a.padding);
      return a;
    };
    const bool depthwise = trial % 3 == 0;
    const ConvShape s{axis(),
                      axis(),
                      1,
                      upTo(depthwise ? 12 : 2),
                      depthwise ? 1 : upTo(9),
                      depthwise ? 1 : upTo(12),
                      upTo(2) - 1,
                      Operation::Convolve,
                      Activation::None};
    const size_t pixels = s.y.output * s.x.output;
    const size_t outputs = s.groups * s.outputs;
    const auto input = normalFloats(s.y.input * s.x.input * s.groups * s.inputs);
    const auto weights = normalFloats(outputs * s.inputs * s.y.kernel * s.x.kernel, 1, 2);
    std::vector<float> packed(static_cast<size_t>(packedSize(s, unit)));
    std::vector<float> scratch(static_cast<size_t>(scratchSize(s, unit)), NAN);
    std::vector<float> result(pixels * outputs);
    packConv(s, unit, weights.data(), packed.data());
    runConv(s, unit, {input.data(), packed.data(), nullptr, scratch.data(), result.data()});
    for (size_t i = 0; i < result.size(); ++i) {
      const size_t pixel = s.channelsLast != 0 ? i / outputs : i % pixels;
      const double expected =
          directSum(s, input, weights, s.channelsLast != 0 ? i % outputs : i / pixels,
                    pixel / s.x.output, pixel % s.x.output);
      if (!(std::abs(result[i] - expected) < 2e-3)) FAIL("trial " << trial << ", value " << i);
    }
  }
}

TEST_CASE("scratch memory does not grow with the picture") {
  const size_t unit = GENERATE(0, 4, 6);
  const ConvAxis side{20000, 20000, 3, 1, 1, 1};
  REQUIRE(scratchSize({side, side, 8, 1, 64, 64, 1, Operation::Convolve, Activation::None}, unit) <
          1e6);
}

}  // namespace tensorpress
