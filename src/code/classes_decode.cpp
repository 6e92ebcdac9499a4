#include "code/classes.h"
#include "entropy/states.h"

namespace tensorpress {

void spreadClasses(Bytes rows, Bytes columns, size_t classes, uint8_t* out) {
  const Buffer<> padded(columns.size() + kVecBytes);
  copyBytes(columns, padded.data());
  const Vec first = wasm_u8x16_splat(kFirstClass);
  const Vec last = wasm_u8x16_splat(classes - 1);
  for (const uint8_t row : rows) {
    for (size_t c = 0; c < columns.size(); c += kVecBytes) {
      const Vec sum = wasm_u8x16_add_sat(loadVec(&padded[c]), wasm_u8x16_splat(row));
      storeVec(out + c, wasm_i16x8_shl(wasm_u8x16_min(wasm_u8x16_sub_sat(sum, first), last), kStateBits));
    }
    out += columns.size();
  }
}

Status decodeClasses(BlockReader& in, MutableBytes out) {
  const size_t columns = in.varint();
  const size_t classes = in.read();
  const size_t followsTrellis = in.read();
  const size_t first = in.read();
  const size_t symbols = in.read() + size_t{1};
  const bool valid = columns > 0 && columns <= out.size() && classes > 0 && classes <= kMostClasses &&
                     followsTrellis <= (columns < kRansLanes ? 0U : 1U) && first + symbols <= 256;
  if (!valid) return corrupt("a block of classes has an impossible header");
  const size_t tables = classes << followsTrellis;
  // A table takes time that a small block must not be able to ask for.
  if (out.size() < 256 * tables) return corrupt("a block has too many tables for its size");
  std::array<Decoded, 3> blocks;
  const std::array sizes{divideUp(out.size(), columns), columns, tables * symbols};
  for (size_t i = 0; i < blocks.size(); ++i) TP_TRY(in.decode(sizes[i], blocks[i]));
  const auto& [rowNumbers, columnNumbers, changes] = blocks;

  RansDecoder decoder(tables);
  for (size_t table = 0; table < tables; ++table) {
    Roots roots{};
    uint8_t root = 0;
    for (size_t i = 0; i < symbols; ++i) roots[first + i] = root += changes.bytes[table * symbols + i];
    TP_TRY(decoder.setTable(table, roots));
  }
  const Buffer<> choices(out.size() + columns + kVecBytes);
  spreadClasses(rowNumbers.bytes, columnNumbers.bytes, classes, choices.data());
  const size_t coded = out.size() - out.size() % kRansLanes;
  copyBytes(in.take(out.size() - coded), out.data() + coded);
  return decoder.decode(in.take(in.varint()), choices, followsTrellis * columns, out.first(coded));
}

}  // namespace tensorpress
