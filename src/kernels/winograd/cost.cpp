#include <cmath>

#include "base/memory.h"
#include "kernels/winograd/convolve.h"

namespace tensorpress::winograd {
namespace {

// Past this tile size, errors near 1e-4 of the output.
constexpr size_t kLargestAccurateAlpha = 8;

// Nanoseconds, fitted to the layers of `npm run bench`. Only their ratios matter.
constexpr double kMultiplyAdd = 0.042;
constexpr double kDepthOverhead = 4;  // what storing a tile costs, in steps of the inner loop
constexpr double kPackedValue = 0.12;
constexpr double kTransformedValue = 0.45;
constexpr double kStreamedWeight = 0.25;  // for weights too large for the cache
constexpr double kPackedWeight = 3;
constexpr double kCachedWeights = 1 << 17;
constexpr double kRowsForEachStream = 64;

double cost(const Workload& work, size_t unit) {
  double tiles = static_cast<double>(work.batch);
  double positions = 1;
  bool isCompiled = true;
  for (const WindowAxis& axis : work.window.axes) {
    const size_t own = unit == kDirect || axis.kernel == 1 ? 1 : unit;
    tiles *= static_cast<double>(divideUp(axis.output, own));
    positions *= static_cast<double>(own + axis.kernel - 1);
    isCompiled &= axis.kernel == 1 || Axis::isCompiled(own, axis.kernel);
  }
  const auto inputs = static_cast<double>(work.inputs);
  const auto outputs = static_cast<double>(roundUp(work.outputs, kPanelColumns));
  const double weights = positions * inputs * outputs;
  const double rows = std::ceil(tiles / kTileRows) * kTileRows;
  const double depth = unit == kDirect ? positions * inputs : inputs;
  double time = rows * (weights * kMultiplyAdd * (1 + kDepthOverhead / depth) +
                        positions * inputs * kPackedValue);
  if (weights > kCachedWeights)
    time += std::ceil(rows / kRowsForEachStream) * weights * kStreamedWeight;
  if (unit == kDirect) return time;
  time += tiles * positions * (inputs + outputs + 16) * kTransformedValue * (isCompiled ? 1 : 4);
  return time + (work.countsPacking ? weights * kPackedWeight : 0);
}

}  // namespace

size_t chooseUnit(const Workload& workload, size_t simplest) {
  const auto kernel =
      static_cast<size_t>(std::max(workload.window.axes[1].kernel, workload.window.axes[2].kernel));
  size_t best = simplest;
  for (size_t unit = 2; unit + kernel - 1 <= kLargestAccurateAlpha; ++unit) {
    // Larger transformed weights take memory, so they must gain clearly.
    constexpr double kWorthTheMemory = 0.92;
    if (cost(workload, unit) < kWorthTheMemory * cost(workload, best)) best = unit;
  }
  return best;
}

}  // namespace tensorpress::winograd
