#include "frame/frame.h"

#include <cmath>

#include "base/checksum.h"
#include "code/encoders.h"
#include "support.h"

namespace tensorpress {
namespace {

struct Piece {
  size_t size;
  Elements elements;
};

ByteVector frameOf(const ByteVector& data, const std::vector<Piece>& pieces) {
  FrameEncoder encoder(data);
  for (const Piece& piece : pieces) REQUIRE(encoder.addExact(piece.size, piece.elements).ok());
  Writer out;
  REQUIRE(encoder.finish(out).ok());
  return copyOf(out.bytes());
}

// Returns the frame, having checked that it restores the data.
ByteVector roundTrip(const ByteVector& data, const std::vector<Piece>& pieces) {
  ByteVector frame = frameOf(data, pieces);
  ByteVector back(data.size());
  REQUIRE(decodeFrame(frame, back).ok());
  REQUIRE(back == data);
  REQUIRE(frame.size() <= data.size() + 2);
  return frame;
}

double ratioOf(const ByteVector& data, Elements elements) {
  return static_cast<double>(roundTrip(data, {{data.size(), elements}}).size()) / data.size();
}

template <class Change>
ByteVector weights(size_t count, Change change) {
  const auto values = normalFloats(count, 0.02F);
  return bytesOf(generate<float>(count, [&](size_t i) { return change(values[i], i); }));
}

float keepBits(float value, uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & mask);
}

struct Case {
  const char* name;
  ByteVector data;
  Elements elements;
  double largestRatio;
};

std::vector<Case> cases(size_t n) {
  const Elements floats{Element::Float32, 64};
  const auto plain = weights(n, [](float x, size_t) { return x; });
  return {
      {"weights", plain, floats, 0.83},
      {"weights in an unknown file", plain, {Element::Unknown}, 0.83},
      {"scaled rows", weights(n, [](float x, size_t i) { return std::ldexp(x, i / 64 % 9); }),
       floats, 0.833},
      {"scaled columns", weights(n, [](float x, size_t i) { return std::ldexp(x, i % 8); }), floats,
       0.83},
      {"widened bfloat16", weights(n, [](float x, size_t) { return keepBits(x, 0xffff0000); }),
       floats, 0.33},
      {"widened float16",
       weights(n, [](float x, size_t) { return std::abs(x) < 1e-4 ? 0 : keepBits(x, 0xffffe000); }),
       floats, 0.425},
      {"constant low bits", weights(n, [](float x, size_t) { return keepBits(x, 0xfffff800); }),
       floats, 0.49},
      {"half zeros", weights(n, [](float x, size_t) { return x < 0 ? 0 : x; }), floats, 0.45},
      {"16 values", weights(n, [](float x, size_t) { return std::round(x * 100) * 0.37F; }), floats,
       0.106},
      {"1,000 values", weights(n, [](float x, size_t) { return std::round(x * 5000) * 0.37F; }),
       floats, 0.31},
      {"a mask", weights(n, [](float, size_t i) { return i % 256 <= i / 256; }), floats, 0.004},
      {"zeros", ByteVector(4 * n), floats, 0.001},
      {"a count",
       bytesOf(generate<int64_t>(n, [](size_t i) { return i; })),
       {Element::Int64},
       0.01},
      {"records",
       bytesOf(generate<uint32_t>(n, [](size_t i) { return i * 7 % 16 << 16 | 0x3c00; })),
       {Element::Record, 0, 0x010102},
       0.01},
      {"noise", noise(4 * n), floats, 1.001},
  };
}

}  // namespace

TEST_CASE("the checksum is XXH3") {
  // What `xxhsum -H3` prints for an empty file.
  REQUIRE(checksum({}, 0) == 0x2d06800538d394c2);
  REQUIRE(checksum({}, 1) != checksum({}, 0));
}

TEST_CASE("what is not noise is nearly free") {
  for (const Case& one : cases(1 << 16)) {
    INFO(one.name);
    CHECK(ratioOf(one.data, one.elements) < one.largestRatio);
  }
}

TEST_CASE("every 16-bit pattern survives, as each type and among weights") {
  const Element element =
      GENERATE(Element::Float16, Element::BFloat16, Element::Float32, Element::Int64);
  ByteVector data = weights(1 << 18, [](float x, size_t) { return x; });
  for (size_t i = 0; i < 1 << 16; ++i) store(&data[16 * i + 2], static_cast<uint16_t>(i));
  REQUIRE(ratioOf(data, {element, 100}) < 1);
}

TEST_CASE("every kind of data round-trips at awkward sizes") {
  for (const size_t n : {1, 7, 63, 64, 65, 127, 300, 1025, 4099}) {
    for (const Case& one : cases(n)) roundTrip(one.data, {{one.data.size(), one.elements}});
  }
}

TEST_CASE("wide int8 weights shed their low bits, and stay near their entropy") {
  const float spread = GENERATE(12.F, 20.F, 35.F);
  const auto values = normalFloats(GENERATE(50000, 65536), spread);
  const auto data =
      generate<uint8_t>(values.size(), [&](size_t i) { return std::lround(values[i]); });
  const ByteVector frame = roundTrip(data, {{data.size(), {Element::Int8}}});
  Writer symbols;
  encodeSymbols(data, symbols);
  REQUIRE(Codec{symbols.bytes()[0]} == Codec::LowBits);
  REQUIRE(8. * frame.size() / data.size() < std::log2(spread) + 2.047 + 0.1);
  ByteVector back(data.size());
  for (size_t size = 0; size < frame.size(); size += 1 + size / 4)
    REQUIRE_FALSE(decodeFrame(copyOf(Bytes(frame).first(size)), back).ok());
}

TEST_CASE("bytes are coded at their entropy, however low, and by their row's spread") {
  const float spread = GENERATE(0.2F, 0.5F, 3.F, 10.F);
  const auto values = normalFloats(1 << 18, spread);
  const auto data = generate<uint8_t>(
      values.size(), [&](size_t i) { return std::lround(std::ldexp(values[i], i / 512 % 2)); });
  std::array<std::array<double, 256>, 2> counts{};
  for (size_t i = 0; i < data.size(); ++i) ++counts[i / 512 % 2][data[i]];
  double bits = 0;
  for (const auto& ofRows : counts) {
    for (const double count : ofRows)
      bits -= count == 0 ? 0 : count * std::log2(2 * count / data.size());
  }
  const ByteVector frame = roundTrip(data, {{data.size(), {Element::Int8, 512}}});
  REQUIRE(Codec{frame[1]} == Codec::Classes);
  REQUIRE((8. * frame.size() - bits) / data.size() < 0.03);
  ByteVector back(data.size());
  for (size_t size = 0; size < frame.size(); size += 1 + size / 2)
    REQUIRE_FALSE(decodeFrame(copyOf(Bytes(frame).first(size)), back).ok());
}

TEST_CASE("tiny unaligned tensors between graph bytes share their tables") {
  const auto values = bytesOf(normalFloats(64 * 2000, 0.02F));
  ByteVector data;
  std::vector<Piece> pieces;
  for (auto at = values.begin(); at != values.end(); at += 256) {
    data.insert(data.end(), {'n', 'o', 'd', 'e', 0});
    data.insert(data.end(), at, at + 256);
    pieces.insert(pieces.end(), {{5, {}}, {256, {Element::Float32}}});
  }
  REQUIRE(roundTrip(data, pieces).size() < 0.83 * values.size());
}

TEST_CASE("a damaged frame is refused or decoded, and never read or written out of bounds") {
  std::mt19937 random(3);
  for (const Case& one : cases(1100)) {
    INFO(one.name);
    const ByteVector frame = frameOf(one.data, {{one.data.size(), one.elements}});
    ByteVector back(one.data.size());
    for (size_t size = 0; size < frame.size(); ++size) {
      REQUIRE_FALSE(decodeFrame(copyOf(Bytes(frame).first(size)), back).ok());
    }
    for (int trial = 0; trial < 1000; ++trial) {
      ByteVector altered = frame;
      altered[random() % std::min<size_t>(frame.size(), trial % 2 == 0 ? 24 : SIZE_MAX)] = random();
      static_cast<void>(decodeFrame(altered, back));
    }
  }
}

TEST_CASE("an unknown codec is unsupported, and endless nesting is corrupt") {
  ByteVector back(64);
  REQUIRE(decodeFrame(ByteVector{0, 200}, back).fault == Fault::Unsupported);
  ByteVector nested{0};
  for (int depth = 0; depth < 1000; ++depth)
    nested.insert(nested.end(), {uint8_t(Codec::Packed), 4});
  REQUIRE(decodeFrame(nested, back).fault == Fault::Corrupt);
}

TEST_CASE("blocks that multiply their work are corrupt") {
  // A matrix of one column has two blocks of its own size.
  const auto frameOfDepth = [](int depth) {
    ByteVector block{uint8_t(Codec::Fill), 0};
    for (int level = 0; level < depth; ++level) {
      ByteVector outer{uint8_t(Codec::Offsets), 1};
      for (const ByteVector& part : {block, ByteVector{uint8_t(Codec::Fill), 0}, block})
        outer.insert(outer.end(), part.begin(), part.end());
      block = outer;
    }
    block.insert(block.begin(), 0);
    return block;
  };
  ByteVector back(4096);
  REQUIRE(decodeFrame(frameOfDepth(3), back).ok());
  REQUIRE(decodeFrame(frameOfDepth(10), back).fault == Fault::Corrupt);
}

}  // namespace tensorpress
