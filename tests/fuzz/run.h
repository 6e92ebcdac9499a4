// What the runtime's fuzzers share. A model may be refused, but only by an Error.
#pragma once

#include <chrono>
#include <random>

#include "fuzz.h"
#include "kernels/relaxed.h"
#include "runtime/session.h"

namespace tensorpress {

// Mostly small whole numbers, which are valid as sizes, axes and indices.
inline Tensor smallValues(DType type, const Shape& shape, std::minstd_rand& random) {
  const Tensor values(DType::Float32, shape);
  for (float& value : std::span(values.data(), values.count()))
    value = random() % 16 == 0 ? -1.5F : static_cast<float>(random() % 3);
  return values.as(type);
}

inline double milliseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(now).count();
}

inline void runOnce(runtime::Session& session, std::minstd_rand& random) {
  for (size_t i = 0; i < session.inputs().size(); ++i) {
    const onnx::ValueInfo& input = session.inputs()[i];
    Shape shape;
    for (const onnx::Dimension& axis : input.shape)
      shape.push(axis.size < 0 ? random() % 5 : axis.size);
    const DType type = onnx::dtypeOf(input.type).value_or(DType::Float32);
    session.feed(i, smallValues(type, shape, random), type);
  }
  if (!session.run(5)) return;
  // A copy reads all of an output, so a view past its storage shows.
  for (size_t i = 0; i < session.outputs().size(); ++i) static_cast<void>(session.output(i).copy());
}

inline void runTwice(unsigned seed, FunctionRef<onnx::Model()> modelOf) {
  Storage::setLimit(1 << 20);
  emulateByteDot(static_cast<ByteDot>(seed % 4));
  std::minstd_rand random(seed + 1);
  try {
    const auto session = runtime::sessionOf(modelOf(), {milliseconds});
    for (int run = 0; run < 2; ++run) {
      runOnce(*session, random);
      session->reset();
    }
  } catch (const Error& error) {
    require(!error.message.empty());
  }
  require(Storage::bytesInUse() == 0);
}

}  // namespace tensorpress
