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
      storeVec(out + c,
               wasm_i16x8_shl(wasm_u8x16_min(wasm_u8x16_sub_sat(sum, first), last), kStateBits));
    }
    out += columns.size();
  }
}

Status decodeClassified(BlockReader& in, const Classified& classified, MutableBytes out) {
  const size_t first = in.read();
  const size_t symbols = in.read() + size_t{1};
  const size_t columns = classified.trellisColumns;
  const size_t tables = classified.count * (columns > 0 ? 2 : 1);
  const bool valid = classified.count > 0 && classified.count <= kMostClasses &&
                     first + symbols <= 256 && out.size() >= kFewestPerTable * tables &&
                     (columns == 0 || columns >= kRansLanes);
  if (!valid) return corrupt("a block has impossible tables");
  Decoded changes;
  TP_TRY(in.decode(tables * symbols, changes));
  RansDecoder decoder(tables);
  for (size_t table = 0; table < tables; ++table) {
    Roots roots{};
    uint8_t root = 0;
    for (size_t i = 0; i < symbols; ++i)
      roots[first + i] = root += changes.bytes[table * symbols + i];
    TP_TRY(decoder.setTable(table, roots));
  }
  const size_t coded = out.size() - out.size() % kRansLanes;
  copyBytes(in.take(out.size() - coded), out.data() + coded);
  return decoder.decode(in.take(in.varint()), classified.classes, columns, out.first(coded));
}

Status decodeClasses(BlockReader& in, MutableBytes out) {
  const size_t columns = in.varint();
  const size_t count = in.read();
  const size_t followsTrellis = in.read();
  if (columns == 0 || columns > out.size() || followsTrellis > 1)
    return corrupt("a block has an impossible header");
  Decoded rowNumbers;
  Decoded columnNumbers;
  TP_TRY(in.decode(divideUp(out.size(), columns), rowNumbers));
  TP_TRY(in.decode(columns, columnNumbers));
  const Buffer<> classes(out.size() + columns + kVecBytes);
  spreadClasses(rowNumbers.bytes, columnNumbers.bytes, count, classes.data());
  return decodeClassified(in, {classes, count, followsTrellis * columns}, out);
}

}  // namespace tensorpress
