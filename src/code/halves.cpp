// The low and the high half of each element, as two blocks. Nested, this gives byte planes.
#include "base/simd.h"
#include "code/encoders.h"

namespace tensorpress {
namespace {

template <size_t Half>
void split(Bytes data, uint8_t* low, uint8_t* high) {
  const size_t size = data.size() / 2;
  size_t at = 0;
  for (; at + kVecBytes <= size; at += kVecBytes) {
    const VecPair whole = loadPair(data.data() + 2 * at);
    const VecPair halves = deinterleave<Half>(whole.first, whole.second);
    storeVec(low + at, halves.first);
    storeVec(high + at, halves.second);
  }
  for (; at < size; at += Half) {
    std::memcpy(low + at, &data[2 * at], Half);
    std::memcpy(high + at, &data[2 * at + Half], Half);
  }
}

template <size_t Half>
void join(const uint8_t* low, const uint8_t* high, MutableBytes out) {
  const size_t size = out.size() / 2;
  size_t at = 0;
  for (; at + kVecBytes <= size; at += kVecBytes) {
    storePair(out.data() + 2 * at, interleave<Half>(loadVec(low + at), loadVec(high + at)));
  }
  for (; at < size; at += Half) {
    std::memcpy(&out[2 * at], low + at, Half);
    std::memcpy(&out[2 * at + Half], high + at, Half);
  }
}

void encodeHalf(Bytes half, size_t width, Writer& out) {
  if (width == 2) return encodeSymbols(half, out);
  encodeDense(half, {width == 4 ? Element::Int16 : Element::Int32}, out);
}

}  // namespace

void encodeHalves(Bytes data, Elements elements, Writer& out) {
  const size_t width = elements.width();
  const Buffer<> low(data.size() / 2);
  const Buffer<> high(data.size() / 2);
  (width == 2 ? split<1> : width == 4 ? split<2> : split<4>)(data, low.data(), high.data());
  out.write(Codec::Halves);
  out.byte(width);
  encodeHalf(low, width, out);
  if (elements.type == Element::Float32) {
    encodeDense(high, {Element::BFloat16, elements.columns}, out);
  } else if (elements.type == Element::Float16) {
    encodeOffsets(high, elements.columns, 0x7f, out);
  } else {
    encodeHalf(high, width, out);
  }
}

Status decodeHalves(BlockReader& in, MutableBytes out) {
  size_t width = 0;
  TP_TRY(in.readWidth(out.size(), width));
  if (width == 1) return corrupt("a byte has no halves");
  Decoded low;
  Decoded high;
  TP_TRY(in.decode(out.size() / 2, low));
  TP_TRY(in.decode(out.size() / 2, high));
  (width == 2 ? join<1> : width == 4 ? join<2> : join<4>)(low.bytes.data(), high.bytes.data(), out);
  return {};
}

}  // namespace tensorpress
