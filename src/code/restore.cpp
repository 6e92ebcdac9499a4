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

constexpr size_t kSumsAtOnce = 16;

// Writes row `r` of the prediction to `sums`. `basis` holds the components' columns, `stride`
// apart.
void predictRow(const Grid& grid, size_t r, const float* basis, size_t stride, float* sums) {
  const size_t components = grid.units.size();
  std::array<float, kMostComponents> scales{};
  for (size_t k = 0; k < components; ++k) {
    const auto amount = static_cast<int8_t>(grid.predictionRows[k * grid.rows.size() + r]);
    scales[k] = grid.units[k] * static_cast<float>(amount);
  }
  for (size_t c = 0; c < stride; c += kSumsAtOnce) {
    std::array<Vec, kSumsAtOnce / 4> some{};
    const float* column = basis + c;
    for (size_t k = 0; k < components; ++k, column += stride) {
      const Vec scale = wasm_f32x4_splat(scales[k]);
      unroll<some.size()>([&](auto i) TP_INLINE {
        some[i] = wasm_f32x4_add(some[i], wasm_f32x4_mul(scale, loadVec(column + 4 * i)));
      });
    }
    unroll<some.size()>([&](auto i) TP_INLINE { storeVec(sums + c + 4 * i, some[i]); });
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

void narrowWeights(Element type, Bytes floats, MutableBytes weights) {
  if (widthOfWeight(type) == 1) {
    const Vec centre = wasm_u8x16_splat(type == Element::Uint8 ? 128 : 0);
    mapGroups<4 * kVecBytes, kVecBytes>(floats, weights, [=](const uint8_t* from, uint8_t* to) {
      storeVec(to, wasm_v128_xor(centre, wasm_i8x16_narrow_i16x8(
                                             roundToShorts(loadPair(from)),
                                             roundToShorts(loadPair(from + 2 * kVecBytes)))));
    });
    return;
  }
  if (type == Element::Float16) return narrowFloat16(floats, weights);
  narrowBFloat16(floats, weights);
}

// What turns one row's codes into floats.
struct RowScaling {
  float step;
  float largest;
  std::span<const float> factors;
  const float* predicted;
};

void scaleRow(const RowScaling row, const uint8_t* codes, uint8_t* floats) {
  const Vec step = wasm_f32x4_splat(row.step);
  const Vec most = wasm_f32x4_splat(row.largest);
  const Vec least = wasm_f32x4_neg(most);
  const auto scaled = [&](Vec code, size_t c) TP_INLINE {
    const Vec steps = wasm_f32x4_add(wasm_f32x4_convert_i32x4(code), loadVec(row.predicted + c));
    const Vec value = wasm_f32x4_mul(steps, wasm_f32x4_mul(step, loadVec(row.factors.data() + c)));
    return wasm_f32x4_pmax(least, wasm_f32x4_pmin(most, value));
  };
  size_t c = 0;
  for (; c + 4 <= row.factors.size(); c += 4)
    storeVec(floats + 4 * c, scaled(loadVec(codes + 4 * c), c));
#pragma clang loop unroll(disable)
  for (; c < row.factors.size(); ++c) {
    const Vec code = wasm_u32x4_splat(load<uint32_t>(codes + 4 * c));
    store(floats + 4 * c, wasm_i32x4_extract_lane(scaled(code, c), 0));
  }
}

}  // namespace

void restoreSection(const Grid& grid, Section section, const uint8_t* codes, MutableBytes weights) {
  const auto [top, rows, left, columns] = section;
  const size_t stride = roundUp(columns + 3, kSumsAtOnce);
  const Buffer<float> lines((3 + grid.units.size()) * stride);
  std::ranges::fill(lines, 0.F);
  float* const factors = lines.data();
  float* const predicted = factors + stride;
  const MutableBytes floats = asBytes(std::span(predicted + stride, columns));
  float* const basis = predicted + 2 * stride;
  for (size_t c = 0; c < columns; ++c) {
    factors[c] = factorOf(grid.columns[left + c]);
    for (size_t k = 0; k < grid.units.size(); ++k) {
      basis[k * stride + c] =
          static_cast<int8_t>(grid.predictionColumns[k * grid.columns.size() + left + c]);
    }
  }
  const size_t width = widthOfWeight(grid.type);
  const float largest = largestOf(grid.type);
  for (size_t r = top; r < top + rows; ++r, codes += 4 * columns) {
    if (!grid.units.empty()) predictRow(grid, r, basis, stride, predicted);
    const MutableBytes row =
        weights.subspan((r * grid.columns.size() + left) * width, columns * width);
    scaleRow({grid.step * factorOf(grid.rows[r]), largest, {factors, columns}, predicted}, codes,
             (width == 4 ? row : floats).data());
    if (width < 4) narrowWeights(grid.type, floats, row);
  }
}

void restoreWeights(const Grid& grid, Bytes codes, MutableBytes weights) {
  restoreSection(grid, {0, grid.rows.size(), 0, grid.columns.size()}, codes.data(), weights);
}

}  // namespace tensorpress
