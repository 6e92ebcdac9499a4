#include "kernels/layers.h"

#include "guard.h"

namespace tensorpress {
namespace {

// In the order of `wordsOf` in js/engine/layers.ts.
struct LayerWords {
  std::array<int32_t, 2> kernel, strides, dilations;
  std::array<int32_t, 4> pads;
  int32_t padsSame, channelsLast, activation, groups, algorithm, unit, servesOneRun, pooling;
};

layers::Options optionsOf(const LayerWords& words) {
  const auto pairOf = [](std::array<int32_t, 2> pair) { return Shape{pair[0], pair[1]}; };
  return {{pairOf(words.kernel), pairOf(words.strides), pairOf(words.dilations),
           Integers(words.pads.begin(), words.pads.end()),
           words.padsSame != 0 ? AutoPad::SameUpper : AutoPad::None},
          words.channelsLast != 0,
          static_cast<layers::Clamp>(words.activation),
          words.groups,
          static_cast<layers::Algorithm>(words.algorithm),
          static_cast<size_t>(words.unit),
          words.servesOneRun != 0};
}

Tensor optional(const Tensor* tensor) { return tensor != nullptr ? *tensor : Tensor(); }

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE double newConv2d(const Tensor* weights, const Tensor* bias,
                                      const LayerWords* words) {
  return guarded([&] {
    return addressAsResult(new layers::Conv2d(*weights, optional(bias), optionsOf(*words)));
  });
}

EMSCRIPTEN_KEEPALIVE double runConv2d(layers::Conv2d* layer, const Tensor* input) {
  return guarded([&] { return handleOf(layer->run(*input)); });
}

EMSCRIPTEN_KEEPALIVE void dropConv2d(const layers::Conv2d* layer) { delete layer; }

EMSCRIPTEN_KEEPALIVE double runPool2d(const Tensor* input, const LayerWords* words) {
  return guarded([&] {
    return handleOf(
        layers::pool2d(*input, optionsOf(*words), static_cast<Pooling>(words->pooling)));
  });
}

EMSCRIPTEN_KEEPALIVE double runLinear(const Tensor* input, const Tensor* weights,
                                      const Tensor* bias, layers::Clamp clamp) {
  return guarded([&] { return handleOf(layers::linear(*input, *weights, optional(bias), clamp)); });
}

EMSCRIPTEN_KEEPALIVE double runAdd(const Tensor* a, const Tensor* b, layers::Clamp clamp) {
  return guarded([&] { return handleOf(layers::add(*a, *b, clamp)); });
}

EMSCRIPTEN_KEEPALIVE double runSoftmax(const Tensor* input, int axis) {
  return guarded([&] { return handleOf(softmax(*input, axis)); });
}
}

}  // namespace tensorpress
