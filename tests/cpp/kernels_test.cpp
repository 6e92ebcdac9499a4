#include <cmath>
#include <numeric>

#include "code/kaldi.h"
#include "kernels/select.h"
#include "support.h"
#include "tensor/cast.h"
#include "tensor/nc4hw4.h"
#include "whole_mindspore.h"

namespace tensorpress {

TEST_CASE("all 169 casts keep small integers, and any bits are safe to cast") {
  constexpr size_t kCount = 1031;
  const auto numbers = generate<double>(kCount, [](size_t i) { return i % 100; });
  for (int pair = 0; pair < 169; ++pair) {
    const auto from = static_cast<DType>(pair / 13);
    const auto to = static_cast<DType>(pair % 13);
    ByteVector a = noise(kCount * itemSize(from));
    ByteVector b(kCount * itemSize(to));
    cast(from, a.data(), to, b.data(), kCount);
    std::vector<double> back(kCount);
    cast(DType::Float64, numbers.data(), from, a.data(), kCount);
    cast(from, a.data(), to, b.data(), kCount);
    cast(to, b.data(), DType::Float64, back.data(), kCount);
    const double most = from == DType::Bool || to == DType::Bool ? 1 : 100;
    REQUIRE(back == generate<double>(kCount, [&](size_t i) { return std::min(numbers[i], most); }));
  }
}

TEST_CASE("argmax and top-k, fed in two batches, agree with a stable sort") {
  const size_t inner = GENERATE(1, 3, 11);
  const size_t length = GENERATE(7, 300, 1001);
  constexpr size_t kBest = 5;
  auto values = normalFloats(length * inner, 20);
  for (float& value : values) value = std::round(value);
  std::vector<uint64_t> bestState(2 * inner);
  std::vector<uint64_t> topState(2 * inner * kBest);
  std::vector<int32_t> best(inner);
  std::vector<int32_t> top(inner * kBest);
  for (const auto& [first, count] : {std::pair<size_t, size_t>{0, 3}, {3, length - 3}}) {
    const AxisBatch batch{DType::Float32, &values[first * inner], 1, count, inner, first, length,
                          false};
    argmaxBatch(batch, bestState.data(), best.data());
    topkBatch(batch, kBest, topState.data(), top.data());
  }
  for (size_t slice = 0; slice < inner; ++slice) {
    auto order = generate<int32_t>(length, [](size_t i) { return i; });
    std::ranges::stable_sort(order, std::greater{},
                             [&](int32_t i) { return values[i * inner + slice]; });
    REQUIRE(best[slice] == order[0]);
    REQUIRE(std::equal(order.begin(), order.begin() + kBest, &top[slice * kBest]));
  }
}

TEST_CASE("channels pack and unpack at every width") {
  const size_t width = GENERATE(1, 2, 4, 8);
  const ByteVector planes = noise(width * 7 * 37);
  ByteVector blocks(width * 8 * 37);
  ByteVector back(planes.size());
  packChannels(width, planes.data(), 7, 37, blocks.data());
  REQUIRE(blocks[((37 + 20) * 4 + 1) * width] == planes[(5 * 37 + 20) * width]);
  unpackChannels(width, blocks.data(), 7, 37, back.data());
  REQUIRE(back == planes);
}

TEST_CASE("Kaldi's column headers hold the sorted column's quantiles") {
  const size_t rows = GENERATE(5, 9, 300, 70000);
  constexpr size_t kColumns = 11;
  const auto values = normalFloats(rows * kColumns);
  kaldi::Bounds bounds;
  kaldi::Range range{};
  REQUIRE(kaldi::widenBounds(values, bounds).ok());
  REQUIRE(kaldi::rangeOf(bounds, range).ok());
  std::vector<kaldi::ColumnHeader> headers(kColumns);
  ByteVector codes(values.size());
  kaldi::encodeColumns(range, values.data(), rows, headers, codes.data());
  for (size_t c = 0; c < kColumns; ++c) {
    auto column = generate<float>(rows, [&](size_t r) { return values[r * kColumns + c]; });
    std::ranges::sort(column);
    const auto code = [&](size_t rank) {
      return static_cast<int>((column[rank] - range.min) / range.range * 65535 + 0.499);
    };
    REQUIRE(headers[c][1] == code(rows / 4));
    REQUIRE(headers[c][2] == code(3 * (rows / 4)));
  }
  std::vector<float> back(values.size());
  kaldi::decodeColumns(range, headers, codes.data(), rows, back.data());
  REQUIRE(
      std::ranges::equal(values, back, [](float a, float b) { return std::abs(a - b) < 0.04; }));
}

TEST_CASE("a MindSpore stream round-trips, and no truncation of it passes") {
  const ByteVector data = noise(300);
  const ByteVector coded = mindspore::encodeWhole(data);
  REQUIRE(mindspore::decodeWhole(coded) == data);
  for (size_t size = 0; size < coded.size(); ++size)
    REQUIRE_FALSE(mindspore::decodeWhole(copyOf(Bytes(coded).first(size))).has_value());
}

}  // namespace tensorpress
