#include "analyse/augment.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <span>

namespace tensorpress {
namespace {

constexpr double kSwappedTokens = 0.25;
// Far fewer, as each breaks correlations that all real inputs may have.
constexpr double kSwappedValues = 1.0 / 32;
// These have their first channel in all.
constexpr double kGreyPictures = 0.1;

// The standard fixes what mt19937 gives, but not what its distributions make of that.
class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) * 0x1p-32;
  }
  bool happens(double chance) { return between(0, 1) < chance; }
  // With a mean of 0 and a variance of 1.
  double noise() { return between(-std::sqrt(3.0), std::sqrt(3.0)); }

 private:
  std::mt19937 engine_;
};

struct Spread {
  double lowest, highest, mean = 0, deviation = 0;

  explicit Spread(std::span<const float> values)
      : lowest(std::ranges::min(values)), highest(std::ranges::max(values)) {
    const auto count = static_cast<double>(values.size());
    for (const float value : values) mean += value / count;
    for (const float value : values) deviation += (value - mean) * (value - mean) / count;
    deviation = std::sqrt(deviation);
  }
  [[nodiscard]] float clamp(double value) const {
    return static_cast<float>(std::min(std::max(value, lowest), highest));
  }
};

// Place i of the result reads the original at start + i × pace.
struct Axis {
  size_t size, stride;
  double start = 0, pace = 1;
  bool isMirrored = false;  // beyond its end, where it otherwise repeats its last value

  struct Neighbours {
    size_t before, after;  // as offsets
    double weightOfAfter;
  };
  [[nodiscard]] Neighbours around(size_t place) const {
    const auto last = static_cast<double>(size - 1);
    const double wanted = start + static_cast<double>(place) * pace;
    const double at = std::min(wanted, isMirrored ? std::abs(2 * last - wanted) : last);
    const auto before = static_cast<size_t>(at);
    return {before * stride, std::min(before + 1, size - 1) * stride,
            at - static_cast<double>(before)};
  }
};

// Resamples a plane bilinearly, and passes each value through `change`.
template <class Change>
void warp(const float* from, float* to, const Axis& down, const Axis& across, Change change) {
  const auto mix = [](double a, double b, double weightOfB) { return a + (b - a) * weightOfB; };
  for (size_t y = 0; y < down.size; ++y) {
    const auto rows = down.around(y);
    for (size_t x = 0; x < across.size; ++x) {
      const auto columns = across.around(x);
      const auto inRow = [&](size_t row) {
        return mix(from[row + columns.before], from[row + columns.after], columns.weightOfAfter);
      };
      to[y * down.stride + x * across.stride] =
          change(mix(inRow(rows.before), inRow(rows.after), rows.weightOfAfter));
    }
  }
}

Axis cropped(size_t size, size_t stride, double share, Random& random) {
  const double room = std::max(0.0, 1 - share) * static_cast<double>(size - 1);
  return {size, stride, random.between(0, room), share, true};
}

float medianOf(std::vector<float> values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

std::vector<int32_t> swapTokens(std::vector<int32_t> tokens, const std::vector<int32_t>& kept,
                                int32_t vocabulary, uint32_t seed) {
  Random random(seed);
  for (int32_t& token : tokens) {
    if (random.happens(kSwappedTokens) && std::ranges::find(kept, token) == kept.end())
      token = static_cast<int32_t>(random.between(0, vocabulary));
  }
  return tokens;
}

std::vector<float> swapValues(std::vector<float> values, const std::vector<float>& other,
                              uint32_t seed) {
  Random random(seed);
  for (size_t i = 0; i < std::min(values.size(), other.size()); ++i)
    if (random.happens(kSwappedValues)) values[i] = other[i];
  return values;
}

std::vector<float> shiftPictures(const std::vector<float>& values, size_t height, size_t width,
                                 size_t channels, bool areChannelsLast, uint32_t seed) {
  Random random(seed);
  std::vector<float> shifted(values.size());
  const size_t size = height * width * channels;
  const size_t pixelStride = areChannelsLast ? channels : 1;
  const size_t channelStride = areChannelsLast ? 1 : height * width;
  for (size_t first = 0; first < values.size(); first += size) {
    const Spread spread(std::span(values).subspan(first, size));
    const double share = random.between(0.6, 1.4);
    const Axis down = cropped(height, width * pixelStride, share, random);
    const Axis across = cropped(width, pixelStride, share, random);
    const double contrast = random.between(0.7, 1.4);
    const double noise = random.between(0, 0.1) * spread.deviation;
    const bool isGrey = random.happens(kGreyPictures);
    for (size_t channel = 0; channel < channels; ++channel) {
      const size_t at = first + channel * channelStride;
      const double gain = contrast * random.between(0.85, 1.15);
      const double level = spread.mean + random.between(-0.4, 0.4) * spread.deviation;
      warp(&values[isGrey ? first : at], &shifted[at], down, across, [&](double value) {
        return spread.clamp(level + gain * (value - spread.mean) + noise * random.noise());
      });
    }
  }
  return shifted;
}

std::vector<float> shiftSpectrograms(const std::vector<float>& values, size_t rows, size_t columns,
                                     uint32_t seed) {
  Random random(seed);
  std::vector<float> shifted(values.size());
  for (size_t first = 0; first < values.size(); first += rows * columns) {
    const auto own = std::span(values).subspan(first, rows * columns);
    const Spread spread(own);
    const double range = spread.highest - spread.lowest;
    const Axis down{rows, columns, 0, random.between(0.88, 1.12)};
    const Axis across{columns, 1, 0, random.between(0.88, 1.12)};
    const double level = random.between(-0.1, 0.05) * range;
    const double noise = random.between(0, 0.05) * range;
    warp(own.data(), &shifted[first], down, across, [&](double value) {
      const bool isPadding = value == own.back();
      return spread.clamp(isPadding ? value : value + level + noise * random.noise());
    });
  }
  return shifted;
}

std::vector<float> shiftWaveforms(const std::vector<float>& values, size_t length, uint32_t seed) {
  Random random(seed);
  std::vector<float> shifted(values.size());
  for (size_t first = 0; first < values.size(); first += length) {
    const Spread spread(std::span(values).subspan(first, length));
    const Axis time{length, 1, 0, random.between(0.88, 1.12)};
    const double gain = random.between(0.4, 1.2);
    const double noise = random.between(0, 0.1) * gain * spread.deviation;
    warp(&values[first], &shifted[first], {1, 0}, time, [&](double value) {
      return spread.clamp(value == 0 ? 0 : gain * value + noise * random.noise());
    });
  }
  return shifted;
}

bool areNearlyEqual(const std::vector<float>& values, const std::vector<float>& other) {
  if (values.empty()) return true;
  const auto isNan = [](float value) { return std::isnan(value); };
  if (std::ranges::any_of(values, isNan)) return false;
  // The median deviation, as neither an offset nor a few large values should set the scale.
  const float median = medianOf(values);
  std::vector<float> deviations;
  deviations.reserve(values.size());
  for (const float value : values) deviations.push_back(std::abs(value - median));
  const double allowed = 0.01 * medianOf(deviations);
  double squares = 0;
  for (size_t i = 0; i < values.size(); ++i)
    squares += static_cast<double>(values[i] - other[i]) * (values[i] - other[i]);
  return squares <= allowed * allowed * static_cast<double>(values.size());
}

}  // namespace tensorpress
