// float32 values that were once float16, as the float16 values.
#include "code/encoders.h"
#include "code/probe.h"
#include "tensor/half.h"

namespace tensorpress {

bool encodeWidened(Bytes data, size_t columns, Writer& out) {
  // Of float32's mantissa, float16 leaves the low 13 bits zero and bfloat16 the low 16.
  const uint32_t sampled = sampleSetBits(data);
  if ((sampled & 0x1fff) != 0 || (sampled & 0xffff) == 0) return false;

  const Buffer<> halves(data.size() / 2);
  Vec changed = wasm_i32x4_splat(0);
  mapGroups<2 * kVecBytes, kVecBytes>(
      data, halves, [&](const uint8_t* from, uint8_t* to) TP_INLINE {
        const VecPair floats = loadPair(from);
        const Vec narrow = narrowFloat16(floats);
        const VecPair back = widenFloat16(narrow);
        changed = wasm_v128_or(changed, wasm_v128_or(wasm_v128_xor(floats.first, back.first),
                                                     wasm_v128_xor(floats.second, back.second)));
        storeVec(to, narrow);
      });
  if (wasm_v128_any_true(changed)) return false;
  out.write(Codec::Widened);
  encodeDense(halves, {Element::Float16, columns}, out);
  return true;
}

Status decodeWidened(BlockReader& in, MutableBytes out) {
  if (out.size() % 4 != 0) return corrupt("a block of floats has an impossible length");
  Decoded halves;
  TP_TRY(in.decode(out.size() / 2, halves));
  widenFloat16(halves.bytes, out);
  return {};
}

}  // namespace tensorpress
