// Fixed-size records, such as GGUF's blocks of scales and codes, with each field as its own block.
#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

// Fields are short, and a call to memcpy costs more than they do.
void copyFields(const uint8_t* from, size_t fromStride, uint8_t* to, size_t toStride, size_t size,
                size_t count) {
  for (size_t record = 0; record < count; ++record, from += fromStride, to += toStride) {
    size_t at = 0;
    for (; at + kVecBytes <= size; at += kVecBytes) storeVec(to + at, loadVec(from + at));
#pragma clang loop vectorize(disable) unroll(disable)
    for (; at < size; ++at) to[at] = from[at];
  }
}

}  // namespace

void encodeRecords(Bytes data, Elements elements, Writer& out) {
  const size_t width = elements.width();
  const size_t count = data.size() / width;
  out.write(Codec::Records);
  out.varint(width);
  size_t start = 0;
  for (uint64_t fields = elements.fields; fields != 0; fields >>= 8) {
    const size_t size = fields & 0xff;
    const Buffer<> field(count * size);
    copyFields(data.data() + start, width, field.data(), size, size, count);
    out.varint(size);
    encodeElements(field, {size == 2 ? Element::Float16 : Element::Int8, size == 2 ? 0 : size},
                   out);
    start += size;
  }
}

Status decodeRecords(BlockReader& in, MutableBytes out) {
  constexpr Status kBroken = corrupt("fields do not add up to their records");
  const size_t width = in.varint();
  if (width == 0 || width > out.size() || out.size() % width != 0) return kBroken;
  const size_t count = out.size() / width;
  for (size_t start = 0; start < width;) {
    const size_t size = in.varint();
    if (size == 0 || size > width - start) return kBroken;
    Decoded field;
    TP_TRY(in.decode(count * size, field));
    copyFields(field.bytes.data(), size, out.data() + start, width, size, count);
    start += size;
  }
  return {};
}

}  // namespace tensorpress
