#include "kernels/integer_product.h"

#include <cmath>

#include "kernels/micro_kernel.h"
#include "kernels/reduce.h"
#include "kernels/tile_codes.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// A row of zeros gets this range, as in the graph.
constexpr float kSmallestRange = 1e-30F;

enum class Path : uint8_t { Shorts, Bytes, BytePairs };

// What comes before a tile's words.
struct TileHeader {
  std::array<float, kTileRows> steps;
  std::array<int32_t, kTileRows> sums;
};

constexpr auto kDotBytes = [](Vec sum, Vec inputs, Vec weights) TP_INLINE {
  if constexpr (kHasByteDot) sum = dotBytes(weights, inputs, sum);
  return sum;
};
constexpr auto kDotBytePairs = [](Vec sum, Vec inputs, Vec weights) TP_INLINE {
  if constexpr (kHasByteDot)
    sum = wasm_i32x4_add(sum, wasm_i32x4_extadd_pairwise_i16x8(dotBytePairs(weights, inputs)));
  return sum;
};

// Twice as many words, which all tiles then share.
void widenPanel(const uint32_t* panel, size_t words, uint32_t* wide) {
#pragma clang loop unroll(disable)
  for (size_t word = 0; word < words; ++word, panel += kPanelColumns, wide += 2 * kPanelColumns) {
    unroll<2>([&](auto half) TP_INLINE {
      const VecPair shorts = widenBytes(loadVec(panel + 4 * half));
      storeVec(wide + 4 * half, shorts.first);
      storeVec(wide + kPanelColumns + 4 * half, shorts.second);
    });
  }
}

// A lone row uses each weight once, so it widens them as it goes.
TP_INLINE inline Sums<1> accumulateRow(const uint32_t* tile, const uint32_t* panel, size_t words) {
  Sums<1> sums{};
#pragma clang loop unroll(disable)
  for (; words > 0; --words, tile += 2 * kTileRows, panel += kPanelColumns) {
    const Vec even = wasm_v128_load32_splat(tile);
    const Vec odd = wasm_v128_load32_splat(tile + kTileRows);
    unroll<2>([&](auto half) TP_INLINE {
      const VecPair shorts = widenBytes(loadVec(panel + 4 * half));
      sums[half] = kDotShorts(kDotShorts(sums[half], even, shorts.first), odd, shorts.second);
    });
  }
  return sums;
}

// What was taken out of a word of a panel.
struct Remainder {
  std::array<uint32_t, kPanelColumns> weights;
  uint32_t word;
};

// Copies a panel, but leaves the odd bytes out of each word that may saturate. Its pairs are then
// single products, which can't. Returns the end of the `remainders`.
Remainder* splitPanel(const uint32_t* panel, size_t words, uint32_t* safe, Remainder* remainders) {
  const Vec limit = limitOfPairs();
#pragma clang loop unroll(disable)
  for (uint32_t word = 0; word < words; ++word, panel += kPanelColumns, safe += kPanelColumns) {
    auto [low, high] = loadPair(reinterpret_cast<const uint8_t*>(panel));
    if (maySaturate(low, high, limit)) [[unlikely]] {
      const Vec even = wasm_u16x8_splat(0x00ff);
      storePair(reinterpret_cast<uint8_t*>(remainders),
                {wasm_v128_andnot(low, even), wasm_v128_andnot(high, even)});
      remainders++->word = word;
      low = wasm_v128_and(low, even);
      high = wasm_v128_and(high, even);
    }
    storePair(reinterpret_cast<uint8_t*>(safe), {low, high});
  }
  return remainders;
}

}  // namespace

class IntegerProduct : public Product {
 public:
  IntegerProduct(const IntegerWeights& weights, const LeftMatrix& left)
      : weights_(weights), panels_(*weights.panels_), grid_{1, weights.inputZero_} {
    if (weights.rounding_ == Rounding::ToBytes || weights.rounding_ == Rounding::ToBytesByRow)
      measure(left);
    const ByteDot dot = byteDot();
    if (grid_.zero >= 0 && (dot == ByteDot::Unsigned || dot == ByteDot::Signed))
      path_ = Path::Bytes;
    // Few rows would not pay for splitting the panels.
    if (grid_.zero >= 0 && dot == ByteDot::Saturating && weights.rarelySaturates_ &&
        left.rows > kTileRows)
      path_ = Path::BytePairs;
    if (path_ != Path::Shorts) offset_ = grid_.zero - (dot == ByteDot::Signed ? 128 : 0);
    columns = panels_.columns();
    convertedBytes = sizeof(TileHeader) +
                     uint64_t{kVecBytes} * panels_.words() * (path_ == Path::Shorts ? 2 : 1);
    spareBytes = uint64_t{4} * panels_.panelBytes();
  }

  void convertTile(float* floats, size_t firstRow, uint8_t* tile) const override {
    const size_t depth = panels_.depth();
    if (const float* const scales = weights_.inputScales_.data()) {
#pragma clang loop unroll(disable)
      for (size_t k = 0; k < depth; ++k)
        storeVec(floats + kTileRows * k, wasm_f32x4_mul(loadVec(floats + kTileRows * k),
                                                        wasm_v128_load32_splat(scales + k)));
    }
    unroll<3>([&](auto i)
                  TP_INLINE { storeVec(floats + kTileRows * (depth + i), wasm_f32x4_splat(0)); });
    uint8_t* const words = tile + sizeof(TileHeader);
    Vec steps = wasm_f32x4_splat(grid_.step);
    Vec sums;
    if (grid_.zero < 0) {
      Vec factors = steps;
      if (weights_.rounding_ == Rounding::To16Bits) {
        const Vec magnitudes = magnitudesOf(floats, depth);
        factors = factorsFor(magnitudes, weights_.top_);
        steps = wasm_f32x4_div(magnitudes, wasm_f32x4_splat(weights_.top_));
      }
      const Vec rounder = constant(kRounder);
      sums = writeCodes<2, 2>(floats, depth, words,
                              [&](Vec x) TP_INLINE { return multiplyAdd(x, factors, rounder); });
    } else {
      if (rowRanges_) steps = wasm_f32x4_mul(steps, loadVec(rowRanges_.data() + firstRow));
      const Vec least = wasm_f32x4_splat(static_cast<float>(-grid_.zero));
      const Vec most = wasm_f32x4_splat(static_cast<float>(255 - grid_.zero));
      const Vec rounder = constant(kRounder);
      const Vec offset = wasm_i32x4_splat(offset_);
      const auto roundedOf = [&](Vec x) TP_INLINE {
        return wasm_i32x4_add(
            wasm_f32x4_add(clamped(wasm_f32x4_div(x, steps), least, most), rounder), offset);
      };
      sums = path_ == Path::Shorts ? writeCodes<2, 2>(floats, depth, words, roundedOf)
                                   : writeCodes<4, 1>(floats, depth, words, roundedOf);
      sums = wasm_i32x4_sub(sums, wasm_i32x4_mul(offset, wasm_u32x4_splat(4 * panels_.words())));
    }
    storePair(tile, {steps, sums});
  }

  void multiplyPanel(const uint8_t* tiles, size_t rows, size_t index, uint8_t* spare,
                     const Output& out) const override {
    const size_t words = panels_.words();
    const uint32_t* const panel = panels_.panel(index, spare);
    auto* const room = reinterpret_cast<uint32_t*>(spare + panels_.panelBytes());
    if (kHasByteDot && path_ == Path::Bytes) {
      return multiplyTiles(tiles, rows, index, out,
                           [=](auto count, const uint32_t* tile) TP_INLINE {
                             return accumulate<count>(tile, panel, words, kDotBytes);
                           });
    }
    if (kHasByteDot && path_ == Path::BytePairs) {
      auto* const first = reinterpret_cast<Remainder*>(room + words * kPanelColumns);
      const std::span remainders(first, splitPanel(panel, words, room, first));
      return multiplyTiles(tiles, rows, index, out,
                           [=](auto count, const uint32_t* tile) TP_INLINE {
                             auto sums = accumulate<count>(tile, room, words, kDotBytePairs);
#pragma clang loop unroll(disable)
                             for (const Remainder& rest : remainders)
                               addWord<count>(sums, tile + rest.word * kTileRows,
                                              rest.weights.data(), kDotBytePairs);
                             return sums;
                           });
    }
    if (rows > 1) widenPanel(panel, words, room);
    multiplyTiles(tiles, rows, index, out, [=](auto count, const uint32_t* tile) TP_INLINE {
      if constexpr (count == 1)
        return accumulateRow(tile, panel, words);
      else
        return accumulate<count>(tile, room, 2 * words, kDotShorts);
    });
  }

 private:
  void measure(const LeftMatrix& left) {
    const auto rows = static_cast<int64_t>(left.rows);
    const Tensor ranges(DType::Float32, {2, rows});
    if (weights_.rounding_ == Rounding::ToBytesByRow)
      rowRanges_ = Tensor::zeros(DType::Float32, {rows + 3});
    parallelRanges(left.rows, 4.0 * left.width, [&](size_t from, size_t to) {
      for (size_t row = from; row < to; ++row) {
        const Range own = rangeOf(left.values + static_cast<ptrdiff_t>(row) * left.stride,
                                  left.width, weights_.inputScales_.data());
        const float divisor = rowRanges_ ? std::max(-own.lowest, own.highest) + kSmallestRange : 1;
        if (rowRanges_) rowRanges_.data()[row] = divisor;
        ranges.data()[2 * row] = own.lowest / divisor;
        ranges.data()[2 * row + 1] = own.highest / divisor;
      }
    });
    const Range all = rangeOf(ranges.data(), 2 * left.rows);
    grid_ = byteGridFor(all.lowest, all.highest);
  }

  // `sumsOf(rows, tile)` multiplies that many rows of one tile.
  template <class SumsOf>
  __attribute__((noinline)) void multiplyTiles(const uint8_t* tiles, size_t rows, size_t index,
                                               const Output& out, SumsOf sumsOf) const {
    const PanelWriter writer(out, columns - index * kPanelColumns);
    const VecPair zeros = loadPair(weights_.zeroPoints_.data<uint8_t>() + index * 2 * kVecBytes);
    const VecPair columnSums =
        loadPair(weights_.columnSums_.data<uint8_t>() + index * 2 * kVecBytes);
    const Vec offset = wasm_i32x4_splat(offset_);
    const VecPair excess{wasm_i32x4_mul(columnSums.first, offset),
                         wasm_i32x4_mul(columnSums.second, offset)};
    const bool hasZeros = wasm_v128_any_true(wasm_v128_or(zeros.first, zeros.second));
    const bool keepsIntegers = weights_.rounding_ == Rounding::None;
    const auto stride = static_cast<size_t>(convertedBytes);
    const auto write = [&](size_t row, Vec low, Vec high) TP_INLINE {
      const auto& header = *reinterpret_cast<const TileHeader*>(tiles);
      low = wasm_i32x4_sub(low, excess.first);
      high = wasm_i32x4_sub(high, excess.second);
      if (hasZeros) {
        const Vec sum = wasm_v128_load32_splat(&header.sums[row % kTileRows]);
        low = wasm_i32x4_sub(low, wasm_i32x4_mul(sum, zeros.first));
        high = wasm_i32x4_sub(high, wasm_i32x4_mul(sum, zeros.second));
      }
      if (!keepsIntegers) {
        const Vec step = wasm_v128_load32_splat(&header.steps[row % kTileRows]);
        low = writer.scaled(0, wasm_f32x4_mul(wasm_f32x4_convert_i32x4(low), step));
        high = writer.scaled(1, wasm_f32x4_mul(wasm_f32x4_convert_i32x4(high), step));
      }
      writer.writeAsItIs(row, low, high);
    };
    const auto words = [&] {
      return reinterpret_cast<const uint32_t*>(tiles + sizeof(TileHeader));
    };
    size_t row = 0;
    for (; row + 1 < rows; row += kTileRows, tiles += stride) {
      const auto sums = sumsOf(std::integral_constant<size_t, kTileRows>(), words());
      unroll<kTileRows>([&](auto r) TP_INLINE {
        if (row + r < rows) write(row + r, sums[2 * r], sums[2 * r + 1]);
      });
    }
    if (row >= rows) return;
    const auto sums = sumsOf(std::integral_constant<size_t, 1>(), words());
    write(row, sums[0], sums[1]);
  }

  const IntegerWeights& weights_;
  const Panels& panels_;
  // Its zero is negative where the codes are not bytes.
  ByteGrid grid_;
  Tensor rowRanges_;
  Path path_ = Path::Shorts;
  // What is added to each code, so that the processor reads its byte rightly.
  int32_t offset_ = 0;
};

ByteGrid byteGridFor(float lowest, float highest) {
  const float step = highest == lowest ? 1 : (highest - lowest) / 255;
  const float zero = std::nearbyint(-lowest / step);
  return {step, zero >= 0 ? static_cast<int32_t>(std::min(zero, 255.F)) : 0};
}

IntegerWeights::IntegerWeights(const Tensor& codes, const Tensor& zeroPoints,
                               const Tensor& inputScales, Rounding rounding, PanelPool* pool)
    : inputScales_(inputScales ? inputScales.floats().broadcastTo({codes.size(0)}).contiguous()
                               : Tensor()),
      rounding_(rounding) {
  require(codes.rank() == 2 && (codes.type() == DType::Int8 || codes.type() == DType::Uint8),
          "the weights must be a matrix of int8 or uint8, not {} of {}", codes.shape(),
          nameOf(codes.type()));
  const bool isUnsigned = codes.type() == DType::Uint8;
  panels_ = panelsOf(codes, pool, isUnsigned ? 0x80 : 0);
  zeroPoints_ =
      Tensor::zeros(DType::Int32, {static_cast<int64_t>(panels_->count() * kPanelColumns)});
  const Tensor given =
      zeroPoints ? zeroPoints.reshaped({zeroPoints.count()}).floats() : Tensor::scalar(0);
  zeroPoints_.sliced(0, 0, codes.size(1)).assign(given - Tensor::scalar(isUnsigned ? 128 : 0));
  survey();
}

void IntegerWeights::multiply(const LeftMatrix& left, const Output& out) const {
  runProduct(IntegerProduct(*this, left), left, out);
}

}  // namespace tensorpress
