// Transforms every tile of a patch, multiplies at each of the α² positions, and transforms back.
#include <vector>

#include "nn/algorithms.h"
#include "nn/gemm.h"

namespace tensorpress {
namespace {

// Keeps the α² positions of a tile out of each other's cache sets.
constexpr size_t kSkew = 16;

struct Sizes {
  explicit Sizes(const Patch& patch)
      : alphaY(patch.y.unit + patch.y.axis.kernel - 1),
        alphaX(patch.x.unit + patch.x.axis.kernel - 1),
        rows(roundUp(patch.y.tiles * patch.x.tiles, kTileRows)),
        inputs(roundUp(patch.inputs, 4)) {}

  size_t alphaY, alphaX;
  size_t rows;    // tiles, padded for the product
  size_t inputs;  // padded for the transform
};

}  // namespace

double winogradScratchSize(const Patch& patch) {
  const Sizes sizes(patch);
  const double channels = static_cast<double>(sizes.inputs) + patch.outputs;
  return static_cast<double>(sizes.alphaY * sizes.alphaX) *
         ((sizes.rows + 1.0) * channels + 3 * kSkew);
}

void convolveWinograd(const Patch& patch, const winograd::Axis& y, const winograd::Axis& x,
                      const float* staged, const float* weights, float* scratch, float* result) {
  const auto [alphaY, alphaX, rows, inputs] = Sizes(patch);
  const size_t outputs = patch.outputs;
  const size_t positions = alphaY * alphaX;
  const size_t tiles = patch.y.tiles * patch.x.tiles;
  const size_t inStride = rows * inputs + kSkew;
  const size_t outStride = rows * outputs + kSkew;
  float* const transformed = scratch;
  float* const products = transformed + positions * inStride;
  float* const half = products + positions * outStride;  // a tile between its two passes
  const auto cornerOf = [&](size_t tile, size_t width) {
    return tile / patch.x.tiles * patch.y.unit * width + tile % patch.x.tiles * patch.x.unit;
  };

  std::vector<uint32_t> offsets(rows);
  const size_t line = roundUp(alphaX * patch.inputs, 4);
  for (size_t tile = 0; tile < tiles; ++tile) {
    offsets[tile] = tile * inputs;
    const float* const corner = staged + cornerOf(tile, patch.x.staged) * patch.inputs;
    y.transformInput({corner, patch.x.staged * patch.inputs}, {half, line + kSkew}, line);
    for (size_t row = 0; row < alphaY; ++row) {
      x.transformInput({half + row * (line + kSkew), patch.inputs},
                       {transformed + row * alphaX * inStride + offsets[tile], inStride}, inputs);
    }
  }

  constexpr std::array<uint32_t, 1> kOneRun{0};
  for (size_t p = 0; p < positions; ++p) {
    multiply({transformed + p * inStride, offsets, kOneRun, patch.inputs},
             weights + p * patch.inputs * outputs, outputs, products + p * outStride);
  }

  const size_t resultLine = patch.x.unit * outputs;
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t row = 0; row < alphaY; ++row) {
      x.transformOutput({products + row * alphaX * outStride + tile * outputs, outStride},
                        {half + row * (resultLine + kSkew), outputs}, outputs);
    }
    y.transformOutput(
        {half, resultLine + kSkew},
        {result + cornerOf(tile, patch.resultWidth()) * outputs, patch.resultWidth() * outputs},
        resultLine);
  }
}

}  // namespace tensorpress
