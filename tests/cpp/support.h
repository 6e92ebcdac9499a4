#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <vector>

#include "copy.h"

namespace tensorpress {

template <class T>
ByteVector bytesOf(const std::vector<T>& values) {
  return copyOf(asBytes(std::span(values)));
}

template <class T, class Make>
std::vector<T> generate(size_t count, Make make) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(make(i));
  return values;
}

inline std::vector<float> normalFloats(size_t count, float spread = 1, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, spread);
  return generate<float>(count, [&](size_t) { return normal(random); });
}

inline ByteVector noise(size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  return generate<uint8_t>(count, [&](size_t) { return random(); });
}

}  // namespace tensorpress
