// Resize and GridSample. Coordinates are float32, as in onnxruntime: where one falls exactly
// between two pixels, float64 would pick the other.
#include <cmath>
#include <ranges>

#include "kernels/interpolate.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

float linearWeight(float distance) { return std::max(0.F, 1 - std::abs(distance)); }

float cubicWeight(float distance, float a) {
  const float x = std::abs(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

// Far outside stays far outside, and NaN goes there too.
int64_t wholeOf(float place) {
  return place > -0x1p31F ? static_cast<int64_t>(std::min(place, 0x1p31F)) : -kMostElements;
}

struct ResizedAxis {
  int axis;
  int64_t input, output;
  float scale;
  float start = 0, end = 1;  // of the region of interest
};

float sourceOf(std::string_view transformation, const ResizedAxis& along, int64_t position) {
  const auto x = static_cast<float>(position);
  const auto last = static_cast<float>(along.input - 1);
  const float exactLength = along.scale * static_cast<float>(along.input);
  const auto length = static_cast<float>(along.output);
  const float halfPixel = (x + 0.5F) / along.scale - 0.5F;
  if (transformation == "asymmetric") return x / along.scale;
  if (transformation == "tf_half_pixel_for_nn") return (x + 0.5F) / along.scale;
  if (transformation == "pytorch_half_pixel") return along.output > 1 ? halfPixel : 0;
  if (transformation == "half_pixel_symmetric")
    return (last + 1) / 2 * (1 - length / exactLength) + halfPixel;
  if (transformation == "half_pixel") return halfPixel;
  if (along.output == 1)
    return transformation == "align_corners" ? 0 : (along.start + along.end) / 2 * last;
  return along.start * last + x * (along.end - along.start) * last / (length - 1);
}

std::vector<float> realsOf(const Tensor& given) {
  if (!given) return {};
  const Tensor values = given.floats().contiguous();
  return {values.data(), values.data() + values.count()};
}

std::vector<ResizedAxis> axesToResize(const Call& call) {
  const Shape& shape = call[0].shape();
  const auto* const attribute = call.attribute("scales");
  const std::vector<float> scales =
      attribute != nullptr ? attribute->floats : realsOf(call.optional(call.opset < 11 ? 1 : 2));
  const Shape sizes(call.list(3, "sizes"));
  const Integers axes = call.attribute("axes") != nullptr ? call.list(SIZE_MAX, "axes")
                                                          : countingTo(shape.rank()).integers();
  const bool crops = call.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::vector<float> region = crops ? realsOf(call[1]) : std::vector<float>();
  require((sizes.rank() > 0 ? sizes.rank() : scales.size()) == axes.size() &&
              (!crops || region.size() == 2 * axes.size()),
          "the scales or sizes don't suit the shape {}", shape);
  const std::string_view policy = call.text("keep_aspect_ratio_policy", "stretch");
  std::vector<ResizedAxis> all;
  float common = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t input = shape[axes[i]];
    const float scale = sizes.rank() > 0 ? static_cast<float>(sizes[i]) /
                                               static_cast<float>(std::max<int64_t>(1, input))
                                         : scales[i];
    require(scale >= 0 && std::isfinite(scale), "a scale must be positive");
    all.push_back({shape.axis(axes[i]), input,
                   sizes.rank() > 0 ? sizes[i] : wholeOf(scale * static_cast<float>(input)), scale,
                   crops ? region[i] : 0, crops ? region[axes.size() + i] : 1});
    common = i == 0                   ? scale
             : policy == "not_larger" ? std::min(common, scale)
                                      : std::max(common, scale);
  }
  Shape result = shape;
  for (ResizedAxis& along : all) {
    if (sizes.rank() > 0 && policy != "stretch") {
      along.scale = common;
      along.output = wholeOf(common * static_cast<float>(along.input) + 0.5F);
    }
    require(along.input > 0 || along.output == 0, "the empty shape {} can't be resized", shape);
    result.set(along.axis, along.output);
  }
  static_cast<void>(result.count());
  return all;
}

Tensor resizeToNearest(const Call& call, const Tensor& x, const ResizedAxis& along,
                       const float* sources) {
  // Before opset 11, there was no choice.
  const std::string_view mode = call.text("nearest_mode", call.opset >= 11  ? "round_prefer_floor"
                                                          : along.scale < 1 ? "ceil"
                                                                            : "floor");
  const Tensor indices(DType::Int64, {along.output});
  for (int64_t i = 0; i < along.output; ++i) {
    const float rounded = mode == "floor"               ? std::floor(sources[i])
                          : mode == "ceil"              ? std::ceil(sources[i])
                          : mode == "round_prefer_ceil" ? std::floor(sources[i] + 0.5F)
                                                        : std::ceil(sources[i] - 0.5F);
    indices.data<int64_t>()[i] = std::clamp<int64_t>(wholeOf(rounded), 0, along.input - 1);
  }
  return gather(x, along.axis, indices);
}

Tensor resizeSmoothly(const Call& call, const Tensor& x, const ResizedAxis& along,
                      const float* sources) {
  const bool isCubic = call.text("mode") == "cubic";
  const float a = call.real("cubic_coeff_a", -0.75F);
  const bool excludesOutside = call.flag("exclude_outside");
  // To shrink without aliasing, the filter is as much wider.
  const float narrowing = call.flag("antialias") ? std::min(1.F, along.scale) : 1;
  const int64_t reach = wholeOf(std::ceil((isCubic ? 2.F : 1.F) / narrowing));
  const Tensor table(DType::Uint64, {along.output, 2 * reach});
  const std::span samples(table.data<Sample>(), table.count());
  for (int64_t i = 0; i < along.output; ++i) {
    const auto own = samples.subspan(i * 2 * reach, 2 * reach);
    int64_t place = wholeOf(std::floor(sources[i])) - reach;
    float total = 0;
    for (Sample& sample : own) {
      const float distance = (static_cast<float>(++place) - sources[i]) * narrowing;
      const int64_t inside = std::clamp<int64_t>(place, 0, along.input - 1);
      const float weight = isCubic ? cubicWeight(distance, a) : linearWeight(distance);
      sample = {static_cast<uint32_t>(inside), excludesOutside && inside != place ? 0 : weight};
      total += sample.weight;
    }
    for (Sample& sample : own) sample.weight /= total;
  }
  return interpolate(x, along.axis, along.output, samples);
}

Tensor resize(Call& call) {
  const std::string_view transformation =
      call.text("coordinate_transformation_mode", call.opset < 11 ? "asymmetric" : "half_pixel");
  const bool isNearest = call.text("mode", "nearest") == "nearest";
  if (!isNearest && call[0].type() != DType::Float32)
    fail(Fault::Unsupported, "only the nearest mode is supported for {}", {nameOf(call[0].type())});
  Tensor x = call[0];
  Tensor isInside = Tensor::scalar(1, DType::Bool);
  const std::vector<ResizedAxis> axes = axesToResize(call);
  // The innermost first, whose short runs are the slowest to move.
  for (const ResizedAxis& along : std::views::reverse(axes)) {
    if (along.output == along.input && along.scale == 1 && along.start == 0 && along.end == 1)
      continue;
    require(x.size(along.axis) == along.input, "an axis is named twice");
    if (along.output == 0) {
      x = x.sliced(along.axis, 0, 0);
      continue;
    }
    Tensor sources(DType::Float32, {along.output});
    for (int64_t i = 0; i < along.output; ++i)
      sources.data()[i] = sourceOf(transformation, along, i);
    x = (isNearest ? resizeToNearest : resizeSmoothly)(call, x, along, sources.data());
    if (transformation != "tf_crop_and_resize") continue;
    while (sources.rank() < x.rank() - along.axis) sources = sources.unsqueezed(-1);
    const Activation clamp{Function::Clip, 0, static_cast<float>(along.input - 1)};
    isInside =
        combine(Binary::And, isInside, combine(Binary::Equal, apply(clamp, sources), sources));
  }
  return isInside.rank() == 0
             ? x
             : where(isInside, x, Tensor::scalar(call.real("extrapolation_value")));
}

class GridSampler {
 public:
  explicit GridSampler(const Call& call)
      : taps_(call.text("mode") == "nearest"         ? 1
              : call.text("mode").ends_with("cubic") ? 4
                                                     : 2),
        clamps_(call.text("padding_mode") == "border"),
        reflects_(call.text("padding_mode") == "reflection"),
        alignsCorners_(call.flag("align_corners")) {}

  // Multiplies the samples by those along one more axis. `coordinate` is from -1 to 1.
  void extend(std::vector<Sample>& samples, float coordinate, int64_t size) const {
    const auto length = static_cast<float>(size);
    float place =
        alignsCorners_ ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
    if (taps_ < 4 && (clamps_ || reflects_)) place = padded(place, length);
    const int64_t first =
        taps_ == 1 ? wholeOf(std::nearbyint(place)) : wholeOf(std::floor(place)) + 1 - taps_ / 2;
    const size_t earlier = samples.size();
    for (int64_t tap = first; tap < first + taps_; ++tap) {
      const float distance = static_cast<float>(tap) - place;
      const float weight = taps_ == 1   ? 1
                           : taps_ == 2 ? linearWeight(distance)
                                        : cubicWeight(distance, -0.75F);
      const int64_t index =
          clamps_ || reflects_ ? wholeOf(padded(static_cast<float>(tap), length) + 0.5F) : tap;
      for (size_t i = 0; index >= 0 && index < size && i < earlier; ++i)
        samples.push_back({static_cast<uint32_t>(samples[i].position * size + index),
                           samples[i].weight * weight});
    }
    samples.erase(samples.begin(), samples.begin() + static_cast<ptrdiff_t>(earlier));
  }

 private:
  [[nodiscard]] float padded(float place, float length) const {
    const float least = alignsCorners_ ? 0 : -0.5F;
    const float span = length - 1 - 2 * least;
    if (reflects_ && span > 0)
      place = least + span -
              std::abs(static_cast<float>(std::fmod(std::abs(double{place} - least), 2.0 * span)) -
                       span);
    return std::clamp(place, 0.F, length - 1);
  }

  int64_t taps_;
  bool clamps_, reflects_, alignsCorners_;
};

Tensor sampleGrid(Call& call) {
  const Tensor x = call[0].floats().contiguous();
  const Tensor grid = call[1].floats().contiguous();
  const int axes = x.rank() - 2;
  require(axes > 0 && grid.rank() == x.rank() && grid.size(-1) == axes &&
              grid.size(0) == x.size(0) && x.shape().count(2) > 0,
          "the grid {} does not suit the input {}", grid.shape(), x.shape());
  const Shape spatial = grid.shape().part(1, axes + 1);
  Tensor result(DType::Float32, x.shape().part(0, 2) + spatial, channelsLast(x.rank()));
  const GridSampler sampler(call);
  const int64_t channels = x.size(1);
  const int64_t plane = x.shape().count(2);
  std::vector<Sample> samples;
  for (int64_t point = 0, points = x.size(0) * spatial.count(); point < points; ++point) {
    samples.assign(1, {0, 1});
    // The grid has the innermost axis first.
    for (int axis = 0; axis < axes; ++axis)
      sampler.extend(samples, grid.data()[(point + 1) * axes - 1 - axis], x.size(2 + axis));
    const float* values = x.data() + point / spatial.count() * channels * plane;
    for (int64_t channel = 0; channel < channels; ++channel, values += plane) {
      float sum = 0;
      for (const Sample& sample : samples) sum += values[sample.position] * sample.weight;
      result.data()[point * channels + channel] = sum;
    }
  }
  return result;
}

constexpr Operator kOperators[] = {
    {"GridSample", "FF>0",
     "align_corners mode=nearest|linear|bilinear|cubic|bicubic "
     "padding_mode=zeros|border|reflection",
     sampleGrid},
    {"Resize", "Aaaa>0",
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_"
     "corners|"
     "asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     resize},
    {"Upsample", "Aa>0", "mode=nearest|linear scales", resize},
};

}  // namespace

extern const Family kResampling{"", kOperators};

}  // namespace tensorpress::ops
