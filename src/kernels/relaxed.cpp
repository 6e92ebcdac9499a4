#include "kernels/relaxed.h"

namespace tensorpress {

bool hasRelaxedSimd() { return kHasByteDot; }

#if defined(__wasm_relaxed_simd__)

ByteDot byteDot() {
  static const ByteDot kKind = [] {
    const Vec signedBytes = hidden(wasm_i8x16_splat(127));
    const Vec bytes = hidden(wasm_i8x16_splat(-1));
    const int sum = wasm_i32x4_extract_lane(dotBytes(signedBytes, bytes, wasm_i32x4_splat(0)), 0);
    const int pair = wasm_i16x8_extract_lane(dotBytePairs(signedBytes, bytes), 0);
    if (sum == 4 * 127 * 255) return ByteDot::Unsigned;
    if (sum == 4 * 127 * -1) return ByteDot::Signed;
    return pair == INT16_MAX ? ByteDot::Saturating : ByteDot::Absent;
  }();
  return kKind;
}

#elif defined(__wasm__)

ByteDot byteDot() { return ByteDot::Absent; }

#else

namespace {

ByteDot emulated = ByteDot::Absent;

std::array<int32_t, 8> pairSums(Vec signedBytes, Vec bytes) {
  const auto a = lanesOf<int8_t>(signedBytes);
  const auto b = lanesOf<uint8_t>(bytes);
  std::array<int32_t, 8> sums{};
  for (size_t i = 0; i < a.size(); ++i)
    sums[i / 2] += a[i] * (emulated == ByteDot::Signed ? static_cast<int8_t>(b[i]) : b[i]);
  return sums;
}

int16_t saturated(int32_t sum) { return static_cast<int16_t>(std::clamp(sum, -32768, 32767)); }

}  // namespace

ByteDot byteDot() { return emulated; }
void emulateByteDot(ByteDot kind) { emulated = kind; }

Vec dotBytePairs(Vec signedBytes, Vec bytes) {
  std::array<int16_t, 8> lanes{};
  std::ranges::transform(pairSums(signedBytes, bytes), lanes.begin(), saturated);
  return loadVec(lanes.data());
}

Vec dotBytes(Vec signedBytes, Vec bytes, Vec sums) {
  std::array<int32_t, 4> lanes{};
  size_t pair = 0;
  for (const int32_t sum : pairSums(signedBytes, bytes))
    lanes[pair++ / 2] += emulated == ByteDot::Saturating ? saturated(sum) : sum;
  return wasm_i32x4_add(sums, loadVec(lanes.data()));
}

#endif

}  // namespace tensorpress
