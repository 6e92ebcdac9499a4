#include "tensor/copy.h"

#include "base/simd.h"
#include "tensor/planes.h"

namespace tensorpress {
namespace {

// Both sides are 4 or more. The last tiles overlap those before them.
void transposeWords(const Plane& plane) {
  const Plane::Operand to = plane.operands[0];
  const Plane::Operand from = plane.operands[1];
  // A block takes whole cache lines on both sides.
  constexpr size_t kBlock = 32;
  for (size_t left = 0; left < plane.columns; left += kBlock) {
    for (size_t row = 0; row < plane.rows; row += 4) {
      const size_t r = std::min(row, plane.rows - 4);
      for (size_t column = left; column < std::min(left + kBlock, plane.columns); column += 4) {
        const auto c = static_cast<ptrdiff_t>(std::min(column, plane.columns - 4));
        const uint32_t* const in = from.row<uint32_t>(r) + c * from.stride;
        const auto tile =
            transposeTile({loadVec(in), loadVec(in + from.stride), loadVec(in + 2 * from.stride),
                           loadVec(in + 3 * from.stride)});
        unroll<4>([&](auto i) TP_INLINE { storeVec(to.row<uint32_t>(r + i) + c, tile[i]); });
      }
    }
  }
}

template <class Word>
void copyPlane(const Plane& plane) {
  const Plane::Operand to = plane.operands[0];
  const Plane::Operand from = plane.operands[1];
  const auto columns = static_cast<ptrdiff_t>(plane.columns);
  if (sizeof(Word) == 4 && to.stride == 1 && from.stride != 1 && from.rowStride == 1 &&
      std::min(plane.rows, plane.columns) >= 4)
    return transposeWords(plane);
  for (size_t row = 0; row < plane.rows; ++row) {
    const Word* const in = from.row<Word>(row);
    Word* const out = to.row<Word>(row);
    if (to.stride == 1 && from.stride == 1) {
      copyRun(in, out, columns * sizeof(Word));
    } else {
#pragma clang loop unroll(disable) vectorize(disable)
      for (ptrdiff_t i = 0; i < columns; ++i) out[i * to.stride] = in[i * from.stride];
    }
  }
}

}  // namespace

void copyRun(const void* from, void* to, size_t bytes) {
  // memcpy is a call out of wasm, which only a long run pays for.
  constexpr size_t kWorthACall = 512;
  const auto* in = static_cast<const uint8_t*>(from);
  auto* out = static_cast<uint8_t*>(to);
  if (bytes < kVecBytes || bytes >= kWorthACall) {
    if (bytes == 4) return store(out, load<uint32_t>(in));
    if (bytes == 8) return store(out, load<uint64_t>(in));
    std::memcpy(out, in, bytes);
    return;
  }
  const size_t last = bytes - kVecBytes;
#pragma clang loop unroll(disable)
  for (size_t at = 0; at < last; at += kVecBytes) storeVec(out + at, loadVec(in + at));
  storeVec(out + last, loadVec(in + last));
}

void copyElements(const Tensor& from, const Tensor& to) {
  withWord(itemSize(to.type()), [&]<class Word>(Word) {
    forEachPlane({&to, &from}, [](const Plane& plane) { copyPlane<Word>(plane); });
  });
}

}  // namespace tensorpress
