#include "kernels/block_product.h"

#include "kernels/elementwise.h"
#include "kernels/micro_kernel.h"
#include "kernels/tile_codes.h"

namespace tensorpress {
namespace {

// Each block of a tile starts with its rows' steps, and with the sums of their rounded values.
constexpr size_t kHeaderWords = 2 * kTileRows;
// So many products of a nibble and a signed byte fit a 16-bit lane twice over.
constexpr size_t kLongestBlockOfPairs = 32;

enum class Path : uint8_t { NibblesByShorts, NibblesByBytes, NibblesByBytePairs, BytesByShorts };

// Multiplies a word of weights of four columns by the words of one row that belong to it.
template <Path kPath>
TP_INLINE inline Vec addCodes(Vec sum, const uint32_t* inputs, Vec codes, Vec mask) {
  const auto input = [&](size_t part)
                         TP_INLINE { return wasm_v128_load32_splat(inputs + part * kTileRows); };
  const auto nibbles = [&](uint32_t part) TP_INLINE {
    return part == 3 ? wasm_u16x8_shr(codes, 12)
                     : wasm_v128_and(wasm_u16x8_shr(codes, 4 * part), mask);
  };
  if constexpr (kPath == Path::BytesByShorts) {
    const VecPair shorts = widenBytes(codes);
    sum = kDotShorts(kDotShorts(sum, input(0), shorts.first), input(1), shorts.second);
  } else if constexpr (kPath == Path::NibblesByShorts) {
    unroll<4>([&](auto part) TP_INLINE { sum = kDotShorts(sum, input(part), nibbles(part)); });
  } else if constexpr (kHasByteDot && kPath == Path::NibblesByBytes) {
    unroll<2>([&](auto part) TP_INLINE { sum = dotBytes(input(part), nibbles(part), sum); });
  } else if constexpr (kHasByteDot) {
    unroll<2>([&](auto part) TP_INLINE {
      sum = wasm_i16x8_add(sum, dotBytePairs(input(part), nibbles(part)));
    });
  }
  return sum;
}

}  // namespace

class BlockProduct : public Product {
 public:
  explicit BlockProduct(const BlockWeights& weights)
      : weights_(weights), format_(weights.format_), blocks_(weights.scales_->depth()) {
    if (format_.bits == 8) {
      path_ = Path::BytesByShorts;
    } else if (format_.mayRoundToBytes && byteDot() != ByteDot::Absent) {
      const bool prefersPairs =
          byteDot() == ByteDot::Saturating && format_.blockSize <= kLongestBlockOfPairs;
      path_ = prefersPairs ? Path::NibblesByBytePairs : Path::NibblesByBytes;
    }
    columns = weights.codes_->columns();
    convertedBytes = uint64_t{blocks_} * blockBytes();
    spareBytes = uint64_t{2} * weights.scales_->panelBytes() + weights.codes_->panelBytes();
  }

  void convertTile(float* floats, size_t /*firstRow*/, uint8_t* tile) const override {
    const size_t size = format_.blockSize;
    const float top =
        hasByteInputs() ? 127 : std::min(32766.F, 0x1p24F / static_cast<float>(size) - 1);
    const Vec rounder = constant(kRounder);
    // The last block may be short. The tile's slack gives it whole vectors, and zeros give it the
    // rest.
    for (size_t first = 0; first < format_.depth; first += size, tile += blockBytes()) {
      const size_t count = std::min(size, format_.depth - first);
      float* const block = floats + first * kTileRows;
      if (count < size) {
        std::fill(block + count * kTileRows, block + roundUp(count, 8) * kTileRows, 0.F);
        std::fill_n(tile, blockBytes(), 0);
      }
      const Vec magnitudes = magnitudesOf(block, count);
      const Vec factors = factorsFor(magnitudes, top);
      const auto roundedOf = [&](Vec x) TP_INLINE { return multiplyAdd(x, factors, rounder); };
      uint8_t* const words = tile + 4 * kHeaderWords;
      const Vec sums = kHasByteDot && hasByteInputs()
                           ? writeCodes<4, 2>(block, count, words, roundedOf)
                       : format_.bits == 4 ? writeCodes<2, 4>(block, count, words, roundedOf)
                                           : writeCodes<2, 2>(block, count, words, roundedOf);
      const Vec steps = wasm_f32x4_div(magnitudes, wasm_f32x4_splat(top));
      storePair(tile, {steps, wasm_f32x4_mul(steps, wasm_f32x4_convert_i32x4(sums))});
    }
  }

  void multiplyPanel(const uint8_t* tiles, size_t rows, size_t index, uint8_t* spare,
                     const Output& out) const override {
    const size_t scaleBytes = weights_.scales_->panelBytes();
    const Operands operands{
        weights_.codes_->panel(index, spare + 2 * scaleBytes),
        weights_.scales_->panel(index, spare),
        weights_.zeroPoints_ ? weights_.zeroPoints_->panel(index, spare + scaleBytes) : nullptr};
    const PanelWriter writer(out, columns - index * kPanelColumns);
    for (size_t row = 0; row < rows; ++row) {
      const auto* const inputs =
          reinterpret_cast<const uint32_t*>(tiles + row / kTileRows * convertedBytes) +
          row % kTileRows;
      Sums<1> sums;
      if (kHasByteDot && path_ == Path::NibblesByBytes) {
        multiplyRow<Path::NibblesByBytes>(inputs, operands, sums);
      } else if (kHasByteDot && path_ == Path::NibblesByBytePairs) {
        multiplyRow<Path::NibblesByBytePairs>(inputs, operands, sums);
      } else if (path_ == Path::NibblesByShorts) {
        multiplyRow<Path::NibblesByShorts>(inputs, operands, sums);
      } else {
        multiplyRow<Path::BytesByShorts>(inputs, operands, sums);
      }
      writer.write(row, sums[0], sums[1]);
    }
  }

 private:
  // One panel of each.
  struct Operands {
    const uint32_t *codes, *scales, *zeroPoints;
  };

  [[nodiscard]] bool hasByteInputs() const {
    return path_ == Path::NibblesByBytes || path_ == Path::NibblesByBytePairs;
  }
  [[nodiscard]] size_t blockBytes() const {
    return 4 * kHeaderWords + format_.blockSize * kTileRows * (hasByteInputs() ? 1 : 2);
  }

  template <Path kPath>
  __attribute__((noinline)) void multiplyRow(const uint32_t* inputs, Operands panel,
                                             Sums<1>& result) const {
    constexpr size_t kParts = kPath == Path::NibblesByShorts ? 4 : 2;
    const Vec mask = hidden(wasm_u16x8_splat(kPath == Path::NibblesByShorts ? 0x000f : 0x0f0f));
    // Bytes were made signed when they were packed.
    const Vec middle = constant(kPath == Path::BytesByShorts ? 0 : 8);
    const size_t words = format_.blockSize * format_.bits / 32;
    Sums<1> totals{};
    for (size_t block = 0; block < blocks_; ++block) {
      const uint32_t* const header = std::exchange(inputs, inputs + kHeaderWords);
      Sums<1> sums{};
#pragma clang loop unroll(disable)
      for (size_t word = 0; word < words; word += 2) {
        unroll<4>([&](auto i) TP_INLINE {
          sums[i % 2] = addCodes<kPath>(sums[i % 2], inputs + i / 2 * kParts * kTileRows,
                                        loadVec(panel.codes + 4 * i), mask);
        });
        inputs += 2 * kParts * kTileRows;
        panel.codes += 2 * kPanelColumns;
      }
      const Vec step = wasm_v128_load32_splat(header);
      const Vec inputSum = wasm_v128_load32_splat(header + kTileRows);
      unroll<2>([&](auto half) TP_INLINE {
        const size_t at = block * kPanelColumns + 4 * half;
        const Vec sum = kPath == Path::NibblesByBytePairs
                            ? wasm_i32x4_extadd_pairwise_i16x8(sums[half])
                            : sums[half];
        const Vec zero = panel.zeroPoints != nullptr ? loadVec(panel.zeroPoints + at) : middle;
        const Vec unscaled = wasm_f32x4_sub(wasm_f32x4_mul(wasm_f32x4_convert_i32x4(sum), step),
                                            wasm_f32x4_mul(zero, inputSum));
        totals[half] = multiplyAdd(unscaled, loadVec(panel.scales + at), totals[half]);
      });
    }
    result = totals;
  }

  const BlockWeights& weights_;
  BlockFormat format_;
  size_t blocks_;
  Path path_ = Path::NibblesByShorts;
};

BlockWeights::BlockWeights(const BlockFormat& format, const Tensor& codes, const Tensor& scales,
                           const Tensor& zeroPoints, PanelPool* pool)
    : format_(format),
      codes_(panelsOf(codes.swapped(0, 1), pool, format.bits == 8 ? 0x80 : 0)),
      scales_(panelsOf(scales.floats().swapped(0, 1), pool)) {
  if (zeroPoints)
    zeroPoints_ = panelsOf(
        (zeroPoints.floats() - Tensor::scalar(format.bits == 8 ? 128 : 0)).swapped(0, 1), pool);
}

void BlockWeights::multiply(const LeftMatrix& left, const Output& out) const {
  runProduct(BlockProduct(*this), left, out);
}

}  // namespace tensorpress
