// Products of integers, with the byte instruction of each kind of processor.
#include <cmath>
#include <thread>

#include "kernels/block_product.h"
#include "kernels/integer_product.h"
#include "kernels/relaxed.h"
#include "tensor/parallel.h"
#include "tensors.h"

namespace tensorpress {
namespace {

ByteDot eachProcessor() {
  return GENERATE(ByteDot::Absent, ByteDot::Unsigned, ByteDot::Signed, ByteDot::Saturating);
}

struct Emulation {
  explicit Emulation(ByteDot kind) { emulateByteDot(kind); }
  ~Emulation() { emulateByteDot(ByteDot::Absent); }
};

Tensor productOf(const Tensor& left, const Weights& weights, int64_t columns) {
  Tensor result(DType::Float32, {left.size(0), columns});
  const auto depth = static_cast<size_t>(left.size(1));
  weights.multiply({left.data(), static_cast<size_t>(left.size(0)), depth, left.stride(0)},
                   {result.data(), static_cast<size_t>(columns)});
  return result;
}

template <class Right>
double sumAt(const Tensor& left, int64_t row, Right right) {
  double sum = 0;
  for (int64_t k = 0; k < left.size(1); ++k) sum += left.data()[row * left.size(1) + k] * right(k);
  return sum;
}

}  // namespace

TEST_CASE("sums of bytes are exact on every processor, also where pairs would saturate") {
  const Emulation emulation(eachProcessor());
  const int64_t rows = GENERATE(1, 7, 40);
  // Small weights, a few large ones among them, and only the largest.
  const int64_t largeEvery = GENERATE(1000000, 50, 1);
  constexpr int64_t kDepth = 203;
  constexpr int64_t kColumns = 19;
  const ByteVector random = noise(kDepth * 40);
  const auto codes = generate<int8_t>(kDepth * kColumns, [&](int64_t i) {
    return (i / kColumns / 2 + 1) % largeEvery == 0 ? -128 : random[i] / 4 - 32;
  });
  const Tensor left = tensorOf(
      DType::Float32, {rows, kDepth},
      generate<float>(rows * kDepth, [&](size_t i) { return (i % 3 == 0 ? random[i] : 255) - 9; }));
  PanelPool pool;
  IntegerWeights weights(tensorOf(DType::Int8, {kDepth, kColumns}, codes),
                         Tensor::scalar(3, DType::Int8), {}, Rounding::None, &pool);
  pool.packAll();
  weights.setInputZero(9);
  const Tensor result = productOf(left, weights, kColumns);
  for (int64_t i = 0; i < result.count(); ++i) {
    const double expected = sumAt(
        left, i / kColumns, [&](int64_t k) { return codes[k * kColumns + i % kColumns] - 3.0; });
    if (result.data<int32_t>()[i] != expected) FAIL("value " << i);
  }
}

TEST_CASE("weights with a scale for each block agree with a float64 loop") {
  const Emulation emulation(eachProcessor());
  const int64_t rows = GENERATE(1, 6);
  const size_t bits = GENERATE(4, 8);
  const bool mayRoundToBytes = GENERATE(false, true);
  constexpr int64_t kDepth = 96;
  constexpr int64_t kBlock = 32;
  constexpr int64_t kColumns = 11;
  const int64_t bytes = kDepth * bits / 8;
  const ByteVector codes = noise(kColumns * bytes);
  const Tensor scales = normalTensor({kColumns, kDepth / kBlock}, 2);
  const Tensor left = normalTensor({rows, kDepth});
  const BlockWeights weights({kDepth, kBlock, bits, mayRoundToBytes},
                             tensorOf(DType::Uint8, {kColumns, bytes}, codes), scales, {}, nullptr);
  const Tensor result = productOf(left, weights, kColumns);
  const int middle = 1 << (bits - 1);
  for (int64_t i = 0; i < result.count(); ++i) {
    const double expected = sumAt(left, i / kColumns, [&](int64_t k) {
      const int64_t at = i % kColumns * kDepth + k;
      const int code = bits == 8 ? codes[at] : codes[at / 2] >> at % 2 * 4 & 15;
      return static_cast<double>(code - middle) * scales.data()[at / kBlock];
    });
    if (!(std::abs(result.data()[i] - expected) < middle * (mayRoundToBytes ? 0.2 : 0.005)))
      FAIL("value " << i << " is " << result.data()[i] << ", not " << expected);
  }
}

TEST_CASE("three threads give the same bits as one") {
  const Tensor left = normalTensor({50, 256});
  const IntegerWeights weights(tensorOf(DType::Int8, {256, 200}, noise(size_t{256} * 200)), {}, {},
                               Rounding::To16Bits, nullptr);
  const Tensor alone = productOf(left, weights, 200);
  setThreadCount(3);
  std::thread first(serveAsWorker, 1);
  std::thread second(serveAsWorker, 2);
  bool isSame = true;
  for (int run = 0; run < 10; ++run)
    isSame &=
        std::ranges::equal(std::span(productOf(left, weights, 200).data<uint32_t>(), alone.count()),
                           std::span(alone.data<uint32_t>(), alone.count()));
  dismissWorkers();
  first.join();
  second.join();
  setThreadCount(1);
  REQUIRE(isSame);
}

}  // namespace tensorpress
