// The layers that the package exports, with their rules for shapes. They are the runtime's kernels.
#pragma once

#include "kernels/channelwise.h"
#include "kernels/convolution.h"
#include "kernels/reduce.h"

namespace tensorpress::layers {

enum class Clamp : uint8_t { None, Relu, Relu6 };
enum class Algorithm : uint8_t { Auto, Winograd, Direct };

struct Options {
  WindowOptions window;
  // Pictures are then [n, h, w, c], and else [n, c, h, w].
  bool channelsLast = false;
  Clamp clamp = Clamp::None;
  int64_t groups = 1;
  Algorithm algorithm = Algorithm::Auto;
  size_t unit = 0;  // 0 leaves it to the cost model.
  bool servesOneRun = false;
};

class Conv2d {
 public:
  // `weights` is [out, in / groups, h, w], and `bias` may be absent.
  Conv2d(const Tensor& weights, const Tensor& bias, const Options& options);
  Tensor run(const Tensor& input);

 private:
  bool channelsLast_;
  std::unique_ptr<Convolution> layer_;
};

Tensor pool2d(const Tensor& input, const Options& options, Pooling pooling);

// `input` is […, in], and `weights` is [out, in].
Tensor linear(const Tensor& input, const Tensor& weights, const Tensor& bias, Clamp clamp);

// `b` has the shape of `a`, or of its last axes.
Tensor add(const Tensor& a, const Tensor& b, Clamp clamp);

}  // namespace tensorpress::layers
