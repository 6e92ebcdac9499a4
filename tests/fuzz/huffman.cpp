#include "entropy/huffman.h"

#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  std::vector<uint8_t> anySize(in.read<uint16_t>() % 16384);
  const Bytes data = in.rest();
  static_cast<void>(huffmanDecode(in, anySize));

  const Histogram counts = countBytes(data);
  if (std::ranges::max(counts) == data.size()) return;
  Writer out;
  huffmanEncode(data, HuffmanTable(counts), out);
  const auto coded = copyOf(out.bytes());
  std::vector<uint8_t> back(data.size());
  Reader whole(coded);
  require(huffmanDecode(whole, back).ok() && std::ranges::equal(back, data));
  Reader wrongSize(coded);
  static_cast<void>(huffmanDecode(wrongSize, anySize));
}
