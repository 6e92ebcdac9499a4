#include "analyse/augment.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

using namespace tensorpress;

namespace {

size_t risesThroughZero(const std::vector<float>& wave) {
  size_t count = 0;
  bool isLow = false;
  for (const float value : wave) {
    count += isLow && value > 0.2F;
    isLow = value < -0.2F || (isLow && value <= 0.2F);
  }
  return count;
}

}  // namespace

TEST_CASE("a quarter of the tokens are swapped, within the vocabulary, and marks stay") {
  std::vector<int32_t> tokens(4000, 500);
  for (size_t i = 0; i < tokens.size(); i += 2) tokens[i] = 101;
  const auto swapped = swapTokens(tokens, {101}, 100, 1);
  CHECK(std::ranges::count(swapped, 101) == 2000);
  const auto others = std::ranges::count_if(swapped, [](int32_t token) { return token < 100; });
  CHECK(others + std::ranges::count(swapped, 500) == 2000);
  CHECK(std::abs(others - 500) < 60);
  CHECK(swapped == swapTokens(tokens, {101}, 100, 1));
  CHECK(swapped != swapTokens(tokens, {101}, 100, 2));
}

TEST_CASE("a tone changes its pitch a little, and its padding stays silent") {
  std::vector<float> tone(16000);
  for (size_t i = 0; i < 8000; ++i) tone[i] = std::sin(0.1F * static_cast<float>(i));
  const auto firstPart = [](std::vector<float> wave) {
    wave.resize(6283);
    return wave;
  };
  size_t lowest = 100, highest = 100;
  for (uint32_t seed = 0; seed < 20; ++seed) {
    const auto shifted = shiftWaveforms(tone, tone.size(), seed);
    lowest = std::min(lowest, risesThroughZero(firstPart(shifted)));
    highest = std::max(highest, risesThroughZero(firstPart(shifted)));
    CHECK(std::all_of(shifted.begin() + 9200, shifted.end(), [](float x) { return x == 0; }));
  }
  CHECK((lowest >= 86 && lowest < 95));
  CHECK((highest > 105 && highest <= 113));
}

TEST_CASE("pictures and spectrograms change, and stay within their range") {
  std::vector<float> values(2 * 3 * 9 * 11);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 37 % 256);
  for (const auto& shifted :
       {shiftPictures(values, 9, 11, 3, false, 1), shiftPictures(values, 9, 11, 3, true, 1),
        shiftSpectrograms(values, 27, 11, 1)}) {
    REQUIRE(shifted.size() == values.size());
    CHECK(std::ranges::min(shifted) >= 0);
    CHECK(std::ranges::max(shifted) <= 255);
    CHECK_FALSE(areNearlyEqual(values, shifted));
  }
}

TEST_CASE("an offset that two samples share does not make them nearly equal") {
  const std::vector<float> pressures{1013, 1009, 1020, 1011};
  CHECK_FALSE(areNearlyEqual(pressures, {1012, 1010, 1019, 1011}));
  CHECK(areNearlyEqual(pressures, {1013.001F, 1009, 1020, 1011}));
}
