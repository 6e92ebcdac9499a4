// Only long streams get several sets of coders, and no fuzzed frame is that long. The input is
// decoded as a stream; then it is encoded, and must come back; then that stream is damaged.
#include "entropy/rans.h"

#include "entropy/states.h"
#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  const auto seed = in.read<uint16_t>();
  const uint8_t columns = in.read();
  const size_t chains = columns < kRansLanes ? 0 : columns;
  const size_t sets = 1 + in.read() % mostRansSets(chains);
  const Bytes symbols = in.rest().first(in.rest().size() / kRansLanes * kRansLanes);
  if (symbols.empty() || symbols.size() < chains) return;

  std::array<Roots, 2> tables{rootsFor(countBytes(symbols))};
  tables[1].fill(1);
  RansDecoder decoder(tables.size());
  for (size_t table = 0; table < tables.size(); ++table)
    require(decoder.setTable(table, tables[table]).ok());
  ByteVector back(symbols.size());
  const auto decode = [&](Bytes stream) {
    ByteVector classes(symbols.size() + chains + kVecBytes);
    return decoder.decode(stream, classes, chains, back);
  };
  static_cast<void>(decode(in.rest()));

  ByteVector choices(symbols.size());
  if (chains > 0) std::ranges::transform(statesOf(symbols, chains), choices.begin(), oddnessOf);
  Writer out;
  ransEncode(symbols, choices, tables, sets, out);
  ByteVector stream = copyOf(out.bytes().last(Reader(out.bytes()).varint()));
  require(decode(stream).ok() && std::ranges::equal(back, symbols));
  stream[seed % stream.size()] ^= 1 + seed % 255;
  static_cast<void>(decode(stream));
}
