#include "quantize/quantize.h"

#include <cmath>

#include "analyse/survey.h"
#include "code/change.h"
#include "entropy/states.h"
#include "support.h"
#include "tensor/cast.h"

namespace tensorpress {
namespace {

ByteVector bytesAs(Element type, const std::vector<float>& values) {
  ByteVector data(values.size() * Elements{type}.width());
  const DType dtype = type == Element::Float32   ? DType::Float32
                      : type == Element::Float16 ? DType::Float16
                                                 : DType::BFloat16;
  cast(DType::Float32, values.data(), dtype, data.data(), values.size());
  return data;
}

struct Outcome {
  ByteVector block;
  Distortion distortion;
};

// Checks that the block decodes to what the encoder says.
Outcome quantized(const std::vector<float>& values, Elements elements, Usage usage, float step) {
  const ByteVector data = bytesAs(elements.type, values);
  const Matrix matrix(data, elements);
  const Codes codes = quantize(matrix, elements.type, usage, step);
  ByteVector restored(data.size());
  restoreCodes(codes, restored);
  Writer out;
  encodeCodes(codes, out);
  const ByteVector block = copyOf(out.bytes());
  ByteVector back(data.size());
  BlockReader in(block, back.size());
  REQUIRE(in.decode(back).ok());
  REQUIRE(in.finish().ok());
  REQUIRE(back == restored);
  return {block, distortionOf(matrix, codes, restored)};
}

}  // namespace

TEST_CASE("a quantized piece decodes to what its codes stand for, and survives damage") {
  const Element type = GENERATE(Element::Float32, Element::BFloat16, Element::Float16);
  const float step = GENERATE(3.F, 0.7F, 0.1F, 0.02F, 0.0001F);
  const bool smooth = GENERATE(false, true);
  const auto values = normalFloats(63 * GENERATE(45, 171));
  const auto shaped = generate<float>(values.size(), [&](size_t i) {
    return smooth ? values[i] / 9 + 5 : std::ldexp(values[i], i / 63 % 4 + i % 3);
  });
  const ByteVector block =
      quantized(shaped, {type, 63}, GENERATE(Usage{.taps = 9}, Usage{.outputsAreColumns = true}),
                step)
          .block;
  ByteVector back(values.size() * Elements{type}.width());
  for (size_t at = 0; at < block.size(); at += 1 + at / 4) {
    ByteVector altered = block;
    altered[at] ^= 1 << at % 8;
    static_cast<void>(BlockReader(altered, back.size()).decode(back));
    REQUIRE_FALSE(BlockReader(copyOf(Bytes(block).first(at)), back.size()).decode(back).ok());
  }
}

TEST_CASE("integer weights come back as they are, or clamped, in every pattern and shape") {
  const Element type = GENERATE(Element::Int8, Element::Uint8);
  const Pattern pattern =
      GENERATE(Pattern::Free, Pattern::TrellisDownColumns, Pattern::TrellisAlongRows);
  const auto [rows, columns] =
      GENERATE(table<size_t, size_t>({{15, 300}, {16, 256}, {67, 131}, {300, 17}}));
  const auto values = normalFloats(rows * columns, 3);
  Codes codes{type,
              1,
              ByteVector(rows, kUnitFactor),
              ByteVector(columns, kUnitFactor),
              pattern,
              Buffer<int32_t>(values.size()),
              {},
              {}};
  const bool isAlongRows = pattern == Pattern::TrellisAlongRows;
  ByteVector states(isAlongRows ? rows : columns);
  ByteVector expected(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto number = static_cast<int32_t>(values[i] * (i % 97 == 0 ? 40.F : 1.F));
    uint8_t& state = states[isAlongRows ? i / columns : i % columns];
    codes.values[i] = pattern == Pattern::Free ? number : 2 * number + oddnessOf(state);
    state = kNextState[2 * state + (number & 1)];
    expected[i] = std::clamp(codes.values[i], -128, 127) + (type == Element::Uint8 ? 128 : 0);
  }
  Writer out;
  encodeCodes(codes, out);
  ByteVector back(values.size());
  REQUIRE(BlockReader(copyOf(out.bytes()), back.size()).decode(back).ok());
  REQUIRE(back == expected);
}

TEST_CASE("the noise is that of the step, and the size is the one that was predicted") {
  const size_t rung = GENERATE(4, 7, 10, 13);
  const float step = stepOfRung(rung);
  const auto values = normalFloats(1 << 16);
  const auto [block, distortion] = quantized(values, {Element::Float32, 256}, {}, step);
  const double noise = distortion.noise / distortion.signal / (step * step / 12);
  CHECK(noise > 0.85);
  CHECK(noise < 1.1);
  const Survey survey = surveyPiece(bytesOf(values), {Element::Float32, 256}, {}, false);
  CHECK(std::abs(survey.bytes[rung] - block.size()) * 8 / values.size() < 0.05);
}

TEST_CASE("a change restores its data over the base, in far fewer bytes, and only there") {
  const Elements elements{GENERATE(Element::Float32, Element::BFloat16, Element::Float16), 96};
  const bool isLossy = GENERATE(false, true);
  const auto values = normalFloats(96 * 200);
  const auto moves = normalFloats(values.size(), 0.01F, 2);
  ByteVector base = bytesAs(elements.type, values);
  ByteVector data =
      bytesAs(elements.type,
              generate<float>(values.size(), [&](size_t i) { return values[i] + moves[i]; }));
  Writer whole;
  std::optional<Codes> codes;
  if (isLossy) {
    restoreCodes(quantize({base, elements}, elements.type, {}, 0.1F), base);
    codes = quantize({data, elements}, elements.type, {}, 0.1F);
    restoreCodes(*codes, data);
    encodeCodes(*codes, whole);
  } else {
    encodeElements(data, elements, whole);
  }
  Writer out;
  REQUIRE(encodeChange(data, base, elements, codes ? &*codes : nullptr, out));
  CHECK(8. * (whole.size() - out.size()) / values.size() > 3);
  const ByteVector block = copyOf(out.bytes());
  REQUIRE(BlockReader(block, base.size()).decode(base).fault == Fault::Corrupt);
  for (size_t size = 0; size < block.size(); size += 1 + size / 4) {
    ByteVector back = base;
    REQUIRE_FALSE(
        BlockReader(copyOf(Bytes(block).first(size)), back.size()).decode(back, true).ok());
  }
  REQUIRE(BlockReader(block, base.size()).decode(base, true).ok());
  REQUIRE(base == data);
}

}  // namespace tensorpress
