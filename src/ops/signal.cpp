// Fourier transforms, in float64, and their windows.
#include <cmath>
#include <numbers>

#include "ops/common.h"

namespace tensorpress::ops {
namespace {

struct Complex {
  double real = 0, imaginary = 0;
};

// Cooley and Tukey's method, by each prime factor of the length in turn.
class Fourier {
 public:
  Fourier(size_t length, bool isInverse) : roots_(length), terms_(length) {
    for (size_t i = 0; i < length; ++i) {
      const double angle = (isInverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) /
                           static_cast<double>(length);
      roots_[i] = {std::cos(angle), std::sin(angle)};
    }
  }

  // Of every `stride`th value.
  void transform(const Complex* in, Complex* out, size_t stride = 1) {
    const size_t length = roots_.size() / stride;
    if (length == 1) {
      *out = *in;
      return;
    }
    size_t radix = 2;
    while (length % radix != 0) ++radix;
    const size_t part = length / radix;
    for (size_t i = 0; i < radix; ++i) transform(in + i * stride, out + i * part, stride * radix);
    for (size_t first = 0; first < part; ++first) {
      for (size_t i = 0; i < radix; ++i) terms_[i] = out[first + i * part];
      for (size_t k = first; k < length; k += part) {
        Complex sum;
        for (size_t i = 0, power = 0; i < radix;
             ++i, power += k - (power + k >= length ? length : 0)) {
          const Complex root = roots_[power * stride];
          sum.real += terms_[i].real * root.real - terms_[i].imaginary * root.imaginary;
          sum.imaginary += terms_[i].real * root.imaginary + terms_[i].imaginary * root.real;
        }
        out[k] = sum;
      }
    }
  }

 private:
  std::vector<Complex> roots_, terms_;
};

// A real signal's lowest and highest bins are real, and a negative one has the angle π. But
// exporters write atan2 with "imaginary > 0", which makes -π of an exact zero, and vocoders that
// read the phase then sound wrong. So these get the least positive part.
void markAsReal(Complex& bin) { bin.imaginary = bin.real < 0 ? 1e-30 : 0; }

// `signals` is […, values, 1 or 2], and is cut or padded to `length`. With `isHalf`, an inverse
// takes half a spectrum, and a forward transform gives one.
Tensor transform(const Tensor& signals, int64_t length, bool isInverse, bool isHalf) {
  constexpr int64_t kLongest = 1 << 22;
  require(length > 0 && signals.size(-1) <= 2, "{} can't be transformed to {} values",
          signals.shape(), length);
  if (length > kLongest) fail(Fault::Limit, "a transform can have at most {} values", {kLongest});
  const Shape shape = signals.shape().with(-2, length).with(-1, 2);
  const Tensor in = Tensor::zeros(DType::Float64, shape);
  const int64_t given = std::min(signals.size(-2), isInverse && isHalf ? length / 2 + 1 : length);
  in.sliced(-2, 0, given).sliced(-1, 0, signals.size(-1)).assign(signals.sliced(-2, 0, given));
  const Tensor out(DType::Float64, shape);
  Fourier fourier(length, isInverse);
  for (int64_t start = 0, end = in.count() / 2; start < end; start += length) {
    Complex* const values = in.data<Complex>() + start;
    for (int64_t k = length / 2 + 1; isInverse && isHalf && k < length; ++k)
      values[k] = {values[length - k].real, -values[length - k].imaginary};
    Complex* const spectrum = out.data<Complex>() + start;
    fourier.transform(values, spectrum);
    if (isInverse || signals.size(-1) == 2) continue;
    markAsReal(spectrum[0]);
    if (length % 2 == 0) markAsReal(spectrum[length / 2]);
  }
  if (!isInverse) return (isHalf ? out.sliced(-2, 0, length / 2 + 1) : out).as(signals.type());
  const Tensor divisor = Tensor::scalar(static_cast<double>(length), DType::Float64);
  return combine(Binary::Divide, isHalf ? out.sliced(-1, 0, 1) : out, divisor).as(signals.type());
}

Tensor dft(Call& call) {
  const int64_t axis =
      call.has(2) ? call[2].integer() : call.integer("axis", call.opset < 20 ? 1 : -2);
  const bool isInverse = call.flag("inverse");
  const bool isHalf = call.flag("onesided");
  const int64_t given = call[0].size(axis);
  const int64_t length = call.has(1)           ? call[1].integer()
                         : isInverse && isHalf ? 2 * (given - 1)
                                               : given;
  return transform(call[0].moved(axis, -2), length, isInverse, isHalf).moved(-2, axis);
}

Tensor stft(Call& call) {
  const Tensor signal = call[0].rank() == 2 ? call[0].unsqueezed(-1) : call[0];
  const int64_t step = call[1].integer();
  const int64_t length = call.has(3)   ? call[3].integer()
                         : call.has(2) ? call[2].count()
                                       : signal.size(1);
  require(step > 0 && length > 0 && length <= signal.size(1),
          "frames of {}, every {}, don't suit the signal {}", length, step, signal.shape());
  const Tensor places(DType::Int64, {(signal.size(1) - length) / step + 1, length});
  for (int64_t i = 0, count = places.count(); i < count; ++i)
    places.data<int64_t>()[i] = i / length * step + i % length;
  Tensor frames = gather(signal, 1, places);
  if (call.has(2))
    frames = combine(Binary::Multiply, std::move(frames), call[2].reshaped({length, 1}));
  return transform(frames, length, false, call.flag("onesided", true));
}

enum WindowKind : uint8_t { kHann, kBlackman };

Tensor window(Call& call) {
  const int64_t size = call[0].integer();
  const Tensor places = countingTo(size).as(DType::Float64);
  const double turn =
      2 * std::numbers::pi / static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  const double third = call.variant == kBlackman ? 0.08 : 0;
  return mapReals(places,
                  [&](double n) {
                    return 0.5 - third - 0.5 * std::cos(turn * n) + third * std::cos(2 * turn * n);
                  })
      .as(call.type());
}

constexpr Operator kOperators[] = {
    {"BlackmanWindow", "A>f", "output_datatype periodic", window, kBlackman},
    {"DFT", "Naa>0", "axis inverse onesided", dft},
    {"HannWindow", "A>f", "output_datatype periodic", window, kHann},
    {"STFT", "NAna>0", "onesided", stft},
};

}  // namespace

extern const Family kSignal{"", kOperators};

}  // namespace tensorpress::ops
