// From integer codes to weights, for both lossy codecs.
#include <limits>

#include "code/grid.h"
#include "tensor/half.h"

namespace tensorpress {
namespace {

constexpr float largestOf(Element element) {
  if (widthOfWeight(element) == 1) return 128;
  if (element == Element::Float16) return 65504;
  return element == Element::BFloat16 ? 0x1.fep127F : std::numeric_limits<float>::max();
}

// Adds row `r` of the prediction to `sums`. `basis` holds the components' columns, `stride` apart.
void predictRow(const Grid& grid, size_t r, const float* basis, size_t stride, float* sums) {
  for (size_t k = 0; k < grid.units.size(); ++k, basis += stride) {
    const auto amount = static_cast<int8_t>(grid.predictionRows[k * grid.rows.size() + r]);
    const Vec scale = wasm_f32x4_splat(grid.units[k] * static_cast<float>(amount));
    const Vec kept = wasm_i32x4_splat(k == 0 ? 0 : -1);
    for (size_t c = 0; c < stride; c += 8) {
      unroll<2>([&](auto i) TP_INLINE {
        float* const sum = sums + c + 4 * i;
        storeVec(sum, wasm_f32x4_add(wasm_v128_and(loadVec(sum), kept),
                                     wasm_f32x4_mul(scale, loadVec(basis + c + 4 * i))));
      });
    }
  }
}

void scaleCodes(const Grid& grid, uint8_t* codes) {
  const size_t columns = grid.columns.size();
  const size_t stride = roundUp(columns + 3, 8);
  const Buffer<float> lines((2 + grid.units.size()) * stride);
  std::ranges::fill(lines, 0.F);
  float* const factors = lines.data();
  float* const predicted = factors + stride;
  float* const basis = predicted + stride;
  for (size_t c = 0; c < columns; ++c) {
    factors[c] = factorOf(grid.columns[c]);
    for (size_t k = 0; k < grid.units.size(); ++k)
      basis[k * stride + c] = static_cast<int8_t>(grid.predictionColumns[k * columns + c]);
  }
  const Vec most = wasm_f32x4_splat(largestOf(grid.type));
  const Vec least = wasm_f32x4_neg(most);
  for (size_t r = 0; r < grid.rows.size(); ++r) {
    predictRow(grid, r, basis, stride, predicted);
    const Vec rowStep = wasm_f32x4_splat(grid.step * factorOf(grid.rows[r]));
    const auto weights = [&](Vec code, size_t c) TP_INLINE {
      const Vec steps = wasm_f32x4_add(wasm_f32x4_convert_i32x4(code), loadVec(predicted + c));
      const Vec value = wasm_f32x4_mul(steps, wasm_f32x4_mul(rowStep, loadVec(factors + c)));
      return wasm_f32x4_pmax(least, wasm_f32x4_pmin(most, value));
    };
    size_t c = 0;
    for (; c + 4 <= columns; c += 4, codes += kVecBytes)
      storeVec(codes, weights(loadVec(codes), c));
#pragma clang loop unroll(disable)
    for (; c < columns; ++c, codes += 4)
      store(codes, wasm_i32x4_extract_lane(weights(wasm_u32x4_splat(load<uint32_t>(codes)), c), 0));
  }
}

// Adding this leaves a small float's nearest integer in the low bits.
Vec roundToShorts(VecPair floats) {
  const Vec magic = wasm_f32x4_splat(0x1.8p23F);
  const auto round = [=](Vec values) {
    return wasm_i32x4_sub(wasm_f32x4_add(values, magic), magic);
  };
  return wasm_i16x8_narrow_i32x4(round(floats.first), round(floats.second));
}

}  // namespace

void restoreWeights(const Grid& grid, MutableBytes codes, MutableBytes weights) {
  scaleCodes(grid, codes.data());
  if (grid.type == Element::Float32) {
    if (codes.data() != weights.data()) copyBytes(codes, weights.data());
    return;
  }
  if (widthOfWeight(grid.type) == 1) {
    const Vec centre = wasm_u8x16_splat(grid.type == Element::Uint8 ? 128 : 0);
    mapGroups<4 * kVecBytes, kVecBytes>(codes, weights, [=](const uint8_t* from, uint8_t* to) {
      storeVec(to, wasm_v128_xor(centre, wasm_i8x16_narrow_i16x8(
                                             roundToShorts(loadPair(from)),
                                             roundToShorts(loadPair(from + 2 * kVecBytes)))));
    });
    return;
  }
  const auto narrow = grid.type == Element::Float16 ? narrowFloat16 : narrowBFloat16;
  mapGroups<2 * kVecBytes, kVecBytes>(codes, weights, [=](const uint8_t* from, uint8_t* to) {
    storeVec(to, narrow(loadPair(from)));
  });
}

}  // namespace tensorpress
