#include "entropy/rans.h"

#include <catch2/generators/catch_generators_range.hpp>

#include "base/reader.h"
#include "entropy/states.h"
#include "support.h"

namespace tensorpress {

TEST_CASE("each number of sets decodes, in whole rounds or not, and only from its whole stream") {
  const size_t sets = GENERATE(range<size_t>(1, kMostRansSets + 1));
  const size_t count = kRansLanes * GENERATE(1, 6, 60, 61, 63);
  const size_t chains = count < 75 ? 0 : GENERATE(0, 64, 75);
  const auto values = normalFloats(count, 4);
  const auto symbols = generate<uint8_t>(count, [&](size_t i) { return 128 + values[i]; });
  const Buffer<> states = statesOf(symbols, std::max<size_t>(chains, 1));
  const auto choices =
      generate<uint8_t>(count, [&](size_t i) { return chains > 0 ? oddnessOf(states[i]) : 0; });
  std::array<Roots, 2> tables{};
  std::fill_n(&tables[0][100], 56, 9);
  tables[1].fill(3);
  RansDecoder decoder(tables.size());
  for (size_t table = 0; table < tables.size(); ++table)
    REQUIRE(decoder.setTable(table, tables[table]).ok());

  Writer out;
  ransEncode(symbols, choices, tables, sets, out);
  Reader in(out.bytes());
  const ByteVector stream = copyOf(out.bytes().last(in.varint()));
  ByteVector back(count);
  const auto decode = [&](Bytes bytes) {
    ByteVector classes(count + chains + kVecBytes);
    return decoder.decode(copyOf(bytes), classes, chains, back);
  };
  REQUIRE(decode(stream).ok());
  REQUIRE(back == symbols);
  for (size_t size = 0; size < stream.size(); size += 1 + size / 16)
    REQUIRE_FALSE(decode(Bytes(stream).first(size)).ok());
  for (const uint8_t first : {0, 5, 255}) {
    ByteVector altered = stream;
    altered[0] = sets > 1 ? first : ~altered[0];
    REQUIRE_FALSE(decode(altered).ok());
  }
}

}  // namespace tensorpress
