// Elements with one very common value: a bit for each element, then those that differ from it.
#include "code/encoders.h"

namespace tensorpress {
namespace {

// Neither loop branches on a flag, which would be mispredicted half the time.

// Returns the bytes of the elements that differ.
template <class Word>
size_t takeOut(Bytes data, Word common, MutableBytes differs, MutableBytes others) {
  size_t kept = 0;
  for (size_t i = 0; i < differs.size(); ++i) {
    const auto value = load<Word>(&data[i * sizeof(Word)]);
    const uint8_t flag = value != common ? 1 : 0;
    differs[i] = flag;
    store(&others[kept], value);  // A common value is overwritten by the next.
    kept += flag * sizeof(Word);
  }
  return kept;
}

// `values` holds the elements that differ, and then the common one.
template <class Word>
void putBack(Bytes differs, Bytes values, uint8_t* out) {
  const size_t commonAt = values.size() - sizeof(Word);
  size_t nextAt = 0;
  for (size_t i = 0; i < differs.size(); ++i) {
    const size_t flag = differs[i] & 1;
    const size_t allBitsIfSet = 0 - flag;
    const size_t at = commonAt ^ ((commonAt ^ nextAt) & allBitsIfSet);
    store(out + i * sizeof(Word), load<Word>(&values[at]));
    nextAt += flag * sizeof(Word);
  }
}

}  // namespace

void encodeSparse(Bytes data, Elements elements, uint64_t common, Writer& out) {
  const size_t width = elements.width();
  const Buffer<> differs(data.size() / width);
  const Buffer<> others(data.size());
  const size_t size = withWord(width, [&]<class Word>(Word) {
    return takeOut(data, static_cast<Word>(common), differs, others);
  });
  out.write(Codec::Sparse);
  out.byte(width);
  std::memcpy(out.extend(width), &common, width);
  encodePacked(differs, 1, out);
  const Bytes rest = others.first(size);
  if (width == 1 || !encodePalette(rest, width, out)) encodeDense(rest, {elements.type}, out);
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
  const Buffer<> values(size + width);
  TP_TRY(in.decode(values.first(size)));
  copyBytes(common, &values[size]);
  withWord(width, [&]<class Word>(Word) { putBack<Word>(differs.bytes, values, out.data()); });
  return {};
}

}  // namespace tensorpress
