// From the bytes of an ONNX file to its outputs, with no JavaScript.
#include "runtime/session.h"

#include <fstream>

#include "onnx/reader.h"
#include "tensors.h"

namespace tensorpress {
namespace {

ByteVector sampleFile(const std::string& name) {
  std::ifstream file(SAMPLE_FOLDER "/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::unique_ptr<runtime::Session> sampleSession(size_t chunkBytes) {
  const ByteVector file = sampleFile("fashion.onnx");
  onnx::Reader reader(file.size());
  for (size_t at = 0; at < file.size(); at += chunkBytes)
    reader.read(Bytes(file).subspan(at, std::min(chunkBytes, file.size() - at)));
  return runtime::sessionOf(reader.finish());
}

// Of a picture whose pixel i is i × 7 modulo 256, by onnxruntime.
constexpr std::array kLogits{-1.4700, -1.2031, -1.7788, -4.2584, -4.2512,
                             -4.3793, -5.2463, -6.6900, 7.2255,  -3.6887};

void feedPicture(runtime::Session& session) {
  const auto pixels = generate<uint8_t>(size_t{28} * 28, [](size_t i) { return i * 7; });
  session.feed(0, tensorOf(DType::Uint8, {1, 28, 28}, pixels), DType::Uint8);
}

void requireLogits(runtime::Session& session) {
  feedPicture(session);
  REQUIRE(session.run(1e9));
  const Tensor logits = session.output(0).contiguous();
  REQUIRE(logits.shape() == Shape{1, 10});
  for (size_t i = 0; i < kLogits.size(); ++i)
    REQUIRE(std::abs(logits.data()[i] - kLogits[i]) < 2e-3);
}

}  // namespace

TEST_CASE("the sample gives its logits, in whatever chunks it arrives, and frees all memory") {
  const uint64_t before = Storage::bytesInUse();
  requireLogits(*sampleSession(GENERATE(3, 1000, 1 << 30)));
  REQUIRE(Storage::bytesInUse() == before);
}

TEST_CASE("a session goes on after memory has run out, wherever that was") {
  const auto session = sampleSession(1 << 30);
  for (const uint64_t bytes : {0, 4000, 20000, 60000}) {
    feedPicture(*session);
    const MemoryLimit limit(bytes);
    REQUIRE_THROWS_AS(session->run(1e9), Error);
    session->reset();
  }
  requireLogits(*session);
}

}  // namespace tensorpress
