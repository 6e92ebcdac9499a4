// Decides the algorithm, the unit and the size of a patch.
#include "nn/algorithms.h"
#include "nn/gemm.h"

namespace tensorpress {
namespace {

// Past this tile size, errors near 1e-4 of the output.
constexpr size_t kLargestAccurateAlpha = 8;

// Nanoseconds, fitted to the layers of `npm run bench`. Only their ratios matter.
constexpr double kMultiplyAdd = 0.055;
constexpr double kDepthOverhead = 5;  // what starting a run costs, in steps of the inner loop
constexpr double kTransformedValue = 0.45;
constexpr double kStreamedWeight = 0.15;  // for weights too large for the cache
constexpr double kPackedWeight = 4;
constexpr double kCachedWeights = 1 << 17;

// Splits `total` evenly into runs of at most `most`, and returns their length.
size_t evenRun(size_t total, size_t most) {
  return divideUp(total, divideUp(total, std::max<size_t>(1, most)));
}

double cost(const ConvShape& shape, size_t unit, bool withPacking) {
  const Patch patch = firstPatch(shape, unit);
  const size_t tilesY = divideUp(shape.y.output, patch.y.unit);
  const size_t tilesX = divideUp(shape.x.output, patch.x.unit);
  const double patches =
      static_cast<double>(divideUp(tilesY, patch.y.tiles)) * divideUp(tilesX, patch.x.tiles);
  const size_t full = patch.y.tiles * patch.x.tiles;
  const double tiles = static_cast<double>(tilesY) * tilesX;
  const double rows = tiles + patches * (roundUp(full, kTileRows) - full);
  const double weights = packedSize(shape, unit) / shape.groups;
  const double depth =
      unit == kDirect ? static_cast<double>(shape.inputs) * shape.x.kernel : shape.inputs;
  double time = rows * weights * kMultiplyAdd * (1 + kDepthOverhead / depth);
  if (weights > kCachedWeights) time += patches * weights * kStreamedWeight;
  if (unit != kDirect) {
    const double positions = weights / shape.inputs / patch.outputs;
    const bool compiled =
        winograd::Axis::isCompiled(unit, std::max(shape.y.kernel, shape.x.kernel));
    time += tiles * positions * (roundUp(shape.inputs, 4) + patch.outputs + 16.0) *
            kTransformedValue * (compiled ? 1 : 4);
  }
  return time * shape.batch + (withPacking ? weights * kPackedWeight : 0);
}

}  // namespace

Patch firstPatch(const ConvShape& shape, size_t unit) {
  const bool channelwise = isChannelwise(shape, unit);
  const size_t inputs = channelwise ? shape.groups : shape.inputs;
  const size_t outputs = roundUp(channelwise ? shape.groups : shape.outputs, kPanelColumns);
  const size_t unitY = unitAlong(shape.y, unit);
  const size_t unitX = unitAlong(shape.x, unit);
  // Enough rows to pay for streaming the weights, and no more than keeps the patch in cache.
  const size_t channels = inputs + outputs;
  const size_t tiles = unit != kDirect ? (channels >= 256 ? 64 : 32)
                                       : std::clamp<size_t>(65536 / channels, 64, 1024);
  const size_t across = evenRun(divideUp(shape.x.output, unitX),
                                unit == kDirect && shape.y.output > 1 ? tiles / 4 : tiles);
  const size_t down = evenRun(divideUp(shape.y.output, unitY), tiles / across);
  return {{shape.y, unitY, 0, down * unitY}, {shape.x, unitX, 0, across * unitX}, inputs, outputs};
}

double packedSize(const ConvShape& shape, size_t unit) {
  const double positions = (unitAlong(shape.y, unit) + shape.y.kernel - 1.0) *
                           (unitAlong(shape.x, unit) + shape.x.kernel - 1.0);
  if (isChannelwise(shape, unit)) return positions * shape.groups + kPanelColumns;
  return positions * shape.groups * shape.inputs * roundUp(shape.outputs, kPanelColumns);
}

double scratchSize(const ConvShape& shape, size_t unit) {
  const Patch patch = firstPatch(shape, unit);
  return patch.stagedSize() + patch.resultSize() +
         (unit == kDirect ? 0 : winogradScratchSize(patch));
}

size_t chooseUnit(const ConvShape& shape, Choice choice) {
  const size_t kernel = std::max(shape.y.kernel, shape.x.kernel);
  if (isChannelwise(shape, kDirect) && choice != Choice::Winograd) return kDirect;
  const bool withPacking = choice == Choice::AnyForOneRun;
  size_t best = choice == Choice::Winograd ? 2 : kDirect;
  for (size_t unit = 2; unit + kernel - 1 <= kLargestAccurateAlpha; ++unit) {
    if (cost(shape, unit, withPacking) < cost(shape, best, withPacking)) best = unit;
  }
  return best;
}

}  // namespace tensorpress
