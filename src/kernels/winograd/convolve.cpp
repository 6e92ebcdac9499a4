// Transforms a batch of tiles, multiplies at each of the α² positions, and transforms back.
#include "kernels/winograd/convolve.h"

#include "kernels/float_product.h"
#include "kernels/vector_math.h"
#include "kernels/winograd/pack.h"
#include "tensor/copy.h"
#include "tensor/parallel.h"

namespace tensorpress::winograd {
namespace {

// Keeps the α² positions of a tile out of each other's cache sets.
constexpr size_t kSkew = 16;
// A batch's products stay in cache until they are transformed back.
constexpr size_t kColumnsAtOnce = 64;

enum Part : uint8_t { kStaged, kHalf, kFourTiles, kTransformed, kProducts };

// An axis whose kernel is 1 is not transformed.
Axis axisFor(size_t unit, int64_t kernel) {
  return {kernel == 1 ? 1 : unit, static_cast<size_t>(kernel)};
}

}  // namespace

// The work of one call, in batches of tiles.
class Batch {
 public:
  Batch(const Filter& filter, const Tensor& input, const Window& window, const Output& out)
      : filter_(filter),
        y_(window.axes[1]),
        x_(window.axes[2]),
        input_(input.data()),
        pixelStride_(pixelStrideOf(input)),
        out_(out),
        down_(divideUp(y_.output, filter.y_.matrices.unit)),
        across_(divideUp(x_.output, filter.x_.matrices.unit)),
        tiles_(input.size(0) * down_ * across_),
        positions_(alphaY() * alphaX()),
        depth_(roundUp(filter.inputs_, 4)) {}

  void run() {
    if (tiles_ == 0) return;
    const size_t threads =
        threadsFor(static_cast<double>(tiles_) * positions_ * filter_.inputs_ * filter_.outputs_);
    // Enough rows to pay for streaming the weights, and no more than stay in cache.
    const size_t most = filter_.inputs_ + filter_.outputs_ >= 256 ? 64
                        : filter_.inputs_ >= 64                   ? 32
                                                                  : 16;
    rows_ = roundUp(divideUp(tiles_, divideUp(tiles_, most)), kTileRows);
    const size_t batches = divideUp(tiles_, rows_);
    // With few batches, threads share the columns, and each transforms the inputs for itself.
    const size_t spans = divideUp(filter_.outputs_, kColumnsAtOnce);
    const size_t parts =
        batches % threads == 0 || batches >= 4 * threads ? 1 : std::min(spans, threads);
    const uint64_t widest = std::max(depth_, kColumnsAtOnce) + kSkew;
    const uint64_t bytes = uint64_t{sizeof(float)} * positions_;
    const Scratch scratch(
        threads, {bytes * widest, bytes * widest, bytes * (kTileRows * uint64_t{depth_} + kSkew),
                  bytes * (rows_ / kTileRows) * tileSize(depth_), bytes * productStride()});
    parallelFor(batches * parts, threads, [&](size_t task, size_t thread) {
      const Memory memory{scratch.part(thread, kStaged), scratch.part(thread, kHalf),
                          scratch.part(thread, kFourTiles), scratch.part(thread, kTransformed),
                          scratch.part(thread, kProducts)};
      const size_t first = task / parts * rows_;
      const size_t count = std::min(rows_, tiles_ - first);
      transformInputs(first, count, memory);
      for (size_t span = spans * (task % parts) / parts; span < spans * (task % parts + 1) / parts;
           ++span) {
        const size_t column = span * kColumnsAtOnce;
        const size_t columns = std::min(kColumnsAtOnce, filter_.outputs_ - column);
        multiply(count, column, columns, memory);
        for (size_t tile = 0; tile < count; ++tile)
          transformOutput(first + tile, memory.products + tile * kColumnsAtOnce, column, columns,
                          memory);
      }
    });
  }

 private:
  struct Memory {
    float *staged, *half, *fourTiles, *transformed, *products;
  };
  // Of a tile's first output.
  struct Corner {
    int64_t item, y, x;
  };

  [[nodiscard]] size_t alphaY() const { return filter_.y_.matrices.alpha; }
  [[nodiscard]] size_t alphaX() const { return filter_.x_.matrices.alpha; }
  [[nodiscard]] size_t productStride() const { return rows_ * kColumnsAtOnce + kSkew; }
  [[nodiscard]] size_t transformedStride() const { return rows_ / kTileRows * tileSize(depth_); }

  [[nodiscard]] Corner cornerOf(size_t tile) const {
    return {static_cast<int64_t>(tile / across_ / down_),
            static_cast<int64_t>(tile / across_ % down_ * filter_.y_.matrices.unit),
            static_cast<int64_t>(tile % across_ * filter_.x_.matrices.unit)};
  }

  // A tile's inputs as rows of whole pixels: in place, or copied where they meet the padding.
  [[nodiscard]] Rows<const float> inputsOf(size_t tile, float* staged) const {
    const auto [item, row, column] = cornerOf(tile);
    const int64_t top = y_.start(row);
    const int64_t left = x_.start(column);
    const auto height = static_cast<int64_t>(alphaY());
    const auto width = static_cast<int64_t>(alphaX());
    const size_t channels = filter_.inputs_;
    const auto pixelAt = [&](int64_t y, int64_t x) {
      return input_ + static_cast<size_t>((item * y_.input + y) * x_.input + x) * pixelStride_;
    };
    if (pixelStride_ == channels && top >= 0 && left >= 0 && top + height <= y_.input &&
        left + width <= x_.input)
      return {pixelAt(top, left), static_cast<size_t>(x_.input) * channels};
    float* to = staged;
    for (int64_t y = top; y < top + height; ++y) {
      for (int64_t x = left; x < left + width; ++x, to += channels) {
        const bool isInside = y >= 0 && y < y_.input && x >= 0 && x < x_.input;
        const float* const from = isInside ? pixelAt(y, x) : nullptr;
#pragma clang loop unroll(disable)
        for (size_t c = 0; c < channels; c += 4)
          storeVec(to + c, isInside ? loadVec(from + c) : wasm_f32x4_splat(0));
      }
    }
    return {staged, alphaX() * channels};
  }

  void transformInputs(size_t first, size_t count, const Memory& memory) const {
    const size_t channels = filter_.inputs_;
    const size_t line = roundUp(alphaX() * channels, 4);
    const size_t stride = kTileRows * depth_ + kSkew;
    for (size_t tile = 0; tile < count; tile += kTileRows) {
      const size_t rows = std::min(kTileRows, count - tile);
      for (size_t r = 0; r < rows; ++r) {
        Rows<const float> half = inputsOf(first + tile + r, memory.staged);
        if (alphaY() > 1) {
          filter_.y_.transformInput(half, {memory.half, line + kSkew}, line);
          half = {memory.half, line + kSkew};
        }
        for (size_t row = 0; row < alphaY(); ++row)
          filter_.x_.transformInput(
              {half.first + row * half.stride, channels},
              {memory.fourTiles + row * alphaX() * stride + r * depth_, stride}, depth_);
      }
      for (size_t p = 0; p < positions_; ++p) {
        packTile(
            {memory.fourTiles + p * stride, rows, channels, static_cast<ptrdiff_t>(depth_)}, 0,
            memory.transformed + p * transformedStride() + tile / kTileRows * tileSize(depth_));
      }
    }
  }

  void multiply(size_t count, size_t first, size_t columns, const Memory& memory) const {
    const size_t paddedOutputs = roundUp(filter_.outputs_, kPanelColumns);
    for (size_t p = 0; p < positions_; ++p) {
      for (size_t column = 0; column < columns; column += kPanelColumns) {
        multiplyFloatPanel(
            memory.transformed + p * transformedStride(), tileSize(depth_), count,
            filter_.panels_.data() + (p * paddedOutputs + first + column) * filter_.inputs_,
            filter_.inputs_, kPanelColumns,
            {memory.products + p * productStride() + column, kColumnsAtOnce});
      }
    }
  }

  void transformOutput(size_t tile, const float* products, size_t column, size_t columns,
                       const Memory& memory) const {
    const size_t unitX = filter_.x_.matrices.unit;
    const size_t width = roundUp(columns, 4);
    const size_t line = unitX * width;
    for (size_t row = 0; row < alphaY(); ++row)
      filter_.x_.transformOutput({products + row * alphaX() * productStride(), productStride()},
                                 {memory.half + row * (line + kSkew), width}, width);
    if (alphaY() > 1)
      filter_.y_.transformOutput({memory.half, line + kSkew}, {memory.staged, line}, line);
    const float* const sums = alphaY() > 1 ? memory.staged : memory.half;

    const auto [item, top, left] = cornerOf(tile);
    const size_t pixels = std::min<int64_t>(unitX, x_.output - left);
    const size_t lines = std::min<int64_t>(filter_.y_.matrices.unit, y_.output - top);
    for (size_t row = 0; row < lines; ++row) {
      const Output to = out_.from((item * y_.output + top + row) * x_.output + left, column);
#pragma clang loop unroll(disable)
      for (size_t c = 0; c < columns; c += 4) {
        const Vec scale = to.scale != nullptr ? loadVec(to.scale + c) : wasm_f32x4_splat(1);
        const Vec bias = to.bias != nullptr ? loadVec(to.bias + c) : wasm_f32x4_splat(0);
#pragma clang loop unroll(disable)
        for (size_t x = 0; x < pixels; ++x)
          storeSome(to.values + x * to.stride + c,
                    multiplyAdd(loadVec(sums + row * line + x * width + c), scale, bias),
                    columns - c);
      }
      to.finish(pixels, columns);
    }
  }

  const Filter& filter_;
  WindowAxis y_, x_;
  const float* input_;
  size_t pixelStride_;
  Output out_;
  size_t down_, across_, tiles_;
  size_t positions_;
  size_t depth_;     // the inputs, padded for the transform
  size_t rows_ = 0;  // the tiles of a batch
};

Filter::Filter(const Tensor& weights, size_t unit)
    : y_(axisFor(unit, weights.rank() > 3 ? weights.size(-2) : 1)),
      x_(axisFor(unit, weights.size(-1))),
      inputs_(weights.size(1)),
      outputs_(weights.size(0)),
      panels_(DType::Float32,
              {static_cast<int64_t>(y_.matrices.alpha * x_.matrices.alpha),
               static_cast<int64_t>(roundUp(outputs_, kPanelColumns)), weights.size(1)}) {
  packWeights(y_.matrices, x_.matrices, {outputs_, inputs_, kPanelColumns, 1, false},
              weights.floats().contiguous().data(), panels_.data());
}

void Filter::convolve(const Tensor& input, const Window& window, const Output& out) const {
  Batch(*this, input, window, out).run();
}

}  // namespace tensorpress::winograd
