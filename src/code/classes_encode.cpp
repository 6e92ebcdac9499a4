#include <cmath>
#include <numeric>

#include "base/logarithm.h"
#include "code/classes.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

constexpr double kFinestSpacing = 0.25;
// A further set of coders decodes faster, and wastes about 48 bytes: 0.15% of this.
constexpr size_t kBytesPerSet = 32000;

struct Lines {
  std::vector<double> rows;
  std::vector<double> columns;
};

// The sums of each byte's distance from `centre`, around the circle of bytes.
Lines sumDistances(Bytes symbols, size_t columns, uint8_t centre) {
  Lines sums{std::vector<double>(divideUp(symbols.size(), columns))};
  std::vector<uint32_t> byColumn(columns);
  for (size_t r = 0; r < sums.rows.size(); ++r) {
    const Bytes row = symbols.subspan(r * columns, std::min(columns, symbols.size() - r * columns));
    uint32_t* __restrict const totals = byColumn.data();
    uint32_t total = 0;
    for (size_t c = 0; c < row.size(); ++c) {
      const uint32_t distance = std::abs(static_cast<int8_t>(row[c] - centre));
      totals[c] += distance;
      total += distance;
    }
    sums.rows[r] = total;
  }
  sums.columns.assign(byColumn.begin(), byColumn.end());
  return sums;
}

double meanSquare(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
         static_cast<double>(values.size());
}

std::vector<uint8_t> numbersFor(std::span<const double> octaves, double spacing, int middle) {
  std::vector<uint8_t> numbers;
  for (const double octave : octaves) {
    numbers.push_back(middle +
                      static_cast<int>(std::floor(std::clamp(octave / spacing, -8.0, 8.0) + 0.5)));
  }
  return numbers;
}

struct Classes {
  size_t count;
  std::vector<uint8_t> rows;
  std::vector<uint8_t> columns;
};

Classes chooseClasses(Bytes symbols, size_t columns, size_t most) {
  const Histogram counts = sampleBytes(symbols);
  const Lines sums =
      sumDistances(symbols, columns, std::ranges::max_element(counts) - counts.begin());
  const Lines octaves{octavesOfLines(sums.rows, columns),
                      octavesOfLines(sums.columns, sums.rows.size())};
  // The classes reach two and a half deviations to either side.
  const double width = 5 * std::sqrt(meanSquare(octaves.rows) + meanSquare(octaves.columns));
  const size_t count = std::min(most, static_cast<size_t>(width / kFinestSpacing + 1.9));
  const double spacing = std::max(kFinestSpacing, width / static_cast<double>(count));
  return {count, numbersFor(octaves.rows, spacing, kFirstClass / 2 + static_cast<int>(count / 2)),
          numbersFor(octaves.columns, spacing, kFirstClass / 2)};
}

void countByChoice(Bytes symbols, Bytes choices, Histogram* counts) {
  size_t at = 0;
  for (; at + 8 <= symbols.size(); at += 8) {
    const auto eight = load<uint64_t>(&symbols[at]);
    const auto tables = load<uint64_t>(&choices[at]);
    unroll<8>([&](auto i) TP_INLINE { ++counts[tables >> 8 * i & 255][eight >> 8 * i & 255]; });
  }
  for (; at < symbols.size(); ++at) ++counts[choices[at]][symbols[at]];
}

void writeTables(std::span<const Roots> tables, size_t first, size_t last, Writer& out) {
  std::vector<uint8_t> changes;
  for (const Roots& roots : tables) {
    for (size_t symbol = first; symbol <= last; ++symbol)
      changes.push_back(roots[symbol] - (symbol > first ? roots[symbol - 1] : 0));
  }
  encodeSymbols(changes, out);
}

}  // namespace

std::vector<double> octavesOfLines(std::span<const double> sums, size_t length) {
  // Of the logarithm of one normal value's magnitude, as a line's mean shows it.
  constexpr double kChanceVariance = 1.2;
  constexpr double kBitsPerVariance = 0.69;
  constexpr double kBitsPerLine = 2.5;
  const auto lines = static_cast<double>(sums.size());
  const double floor = std::accumulate(sums.begin(), sums.end(), 1e-30) / lines / 16;
  std::vector<double> octaves;
  for (const double sum : sums) octaves.push_back(portableLog2(std::max(sum, floor)));
  const double typical = std::accumulate(octaves.begin(), octaves.end(), 0.0) / lines;
  for (double& octave : octaves) octave -= typical;
  const double variance = meanSquare(octaves);
  const double real = variance - kChanceVariance / static_cast<double>(length);
  const double lostToRounding = kFinestSpacing * kFinestSpacing / 24;
  const bool pays =
      (real - lostToRounding) * kBitsPerVariance * static_cast<double>(length) > kBitsPerLine;
  for (double& octave : octaves) octave *= pays ? real / variance : 0;
  return octaves;
}

TableCoder::TableCoder(Bytes symbols, const Classified& classified)
    : symbols_(symbols), choices_(classified.classes), chains_(classified.trellisColumns) {
  const bool followsTrellis = classified.trellisColumns > 0;
  uint8_t* __restrict const choices = classified.classes.data();
  if (followsTrellis) {
    const Buffer<> states = statesOf(symbols, classified.trellisColumns);
    for (size_t i = 0; i < symbols.size(); ++i)
      choices[i] = (choices[i] | states[i]) >> (kStateBits - 1);
  } else {
    for (size_t i = 0; i < symbols.size(); ++i) choices[i] >>= kStateBits;
  }

  std::vector<Histogram> counts(classified.count * (followsTrellis ? 2 : 1));
  countByChoice(symbols, choices_, counts.data());
  size_t first = 255;
  size_t last = 0;
  for (Histogram& table : counts) {
    if (std::ranges::max(table) == 0) table[symbols[0]] = 1;
    const SlotStarts starts = slotsFor(tables_.emplace_back(rootsFor(table)));
    for (size_t symbol = 0; symbol < table.size(); ++symbol) {
      if (table[symbol] == 0) continue;
      first = std::min(first, symbol);
      last = std::max(last, symbol);
      streamBytes_ +=
          table[symbol] * (kRansBits - portableLog2(starts[symbol + 1] - starts[symbol])) / 8;
    }
  }
  streamBytes_ += 4 * kRansLanes;

  head_.byte(first);
  head_.byte(last - first);
  writeTables(tables_, first, last, head_);
}

void TableCoder::write(Writer& out) const {
  const size_t coded = symbols_.size() - symbols_.size() % kRansLanes;
  out.append(head_.bytes());
  out.append(symbols_.subspan(coded));
  const size_t sets = 1 + static_cast<size_t>(streamBytes_) / kBytesPerSet;
  ransEncode(symbols_.first(coded), choices_, tables_, std::min(sets, mostRansSets(chains_)), out);
}

bool encodeClasses(Bytes symbols, size_t columns, bool followsTrellis, double mostBytes,
                   Writer& out) {
  const size_t affordable = symbols.size() / kValuesPerTable / (followsTrellis ? 2 : 1);
  const Classes chosen =
      chooseClasses(symbols, columns, std::clamp<size_t>(affordable, 1, kMostClasses));
  const Buffer<> classes(symbols.size() + columns + kVecBytes);
  spreadClasses(chosen.rows, chosen.columns, chosen.count, classes.data());
  const TableCoder coder(symbols, {classes, chosen.count, followsTrellis ? columns : 0});
  Writer head;
  head.write(Codec::Classes);
  head.varint(columns);
  head.byte(chosen.count);
  head.write(followsTrellis);
  encodeBytes(chosen.rows, head);
  encodeBytes(chosen.columns, head);
  if (static_cast<double>(head.size()) + coder.estimatedBytes() > mostBytes) return false;
  out.append(head.bytes());
  coder.write(out);
  return true;
}

}  // namespace tensorpress
