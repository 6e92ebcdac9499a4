// Elements with one very common value: a bit for each element, then those that differ from it.
#include "codec/encoders.h"

namespace tensorpress {

void encodeSparse(Bytes data, Layout layout, uint64_t common, Writer& out) {
  const size_t width = layout.width();
  const Buffer<> differs(data.size() / width);
  const Buffer<> others(data.size());
  const size_t size = withWord(width, [&]<class Word>(Word) {
    size_t kept = 0;
    for (size_t i = 0; i < differs.size(); ++i) {
      const auto value = load<Word>(&data[i * sizeof(Word)]);
      const uint8_t other = value != common ? 1 : 0;
      differs[i] = other;
      store(&others[kept], value);
      kept += other * sizeof(Word);
    }
    return kept;
  });
  out.write(Codec::Sparse);
  out.byte(width);
  std::memcpy(out.extend(width), &common, width);
  encodePacked(differs, 1, out);
  const Bytes rest = others.first(size);
  if (width == 1 || !encodePalette(rest, width, out)) encodeDense(rest, {layout.element}, out);
}

Status decodeSparse(BlockReader& in, MutableBytes out) {
  size_t width = 0;
  TP_TRY(in.readWidth(out.size(), width));
  const Bytes common = in.take(width);
  TP_TRY(in.status());
  Decoded differs;
  TP_TRY(in.decode(out.size() / width, differs));
  size_t size = 0;
  for (const uint8_t flag : differs.bytes) size += flag & 1;
  size *= width;
  // The common value goes last, so that the loop picks an address and needs no branch.
  const Buffer<> values(size + width);
  TP_TRY(in.decode(values.first(size)));
  copyBytes(common, &values[size]);
  withWord(width, [=, flags = differs.bytes, from = values.data()]<class Word>(Word) {
    size_t next = 0;
    for (size_t i = 0; i < flags.size(); ++i) {
      const size_t other = flags[i] & 1;
      store(&out[i * sizeof(Word)], load<Word>(from + size - ((size - next) & (0 - other))));
      next += other * sizeof(Word);
    }
  });
  return {};
}

}  // namespace tensorpress
