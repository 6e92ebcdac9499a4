#include <algorithm>

#include "guard.h"
#include "message.h"

namespace tensorpress {

double guarded(FunctionRef<double()> work) {
  static std::string message;
  try {
    return work();
  } catch (Error& error) {
    lastMessage = (message = std::move(error.message)).c_str();
    return -static_cast<double>(error.fault);
  } catch (const std::exception&) {
    lastMessage = "this does not fit in wasm memory";
    return -static_cast<double>(Fault::Limit);
  }
}

Shape shapeAt(const double* sizes, size_t rank) {
  Shape shape;
  for (const double size : std::span(sizes, rank)) shape.push(static_cast<int64_t>(size));
  return shape;
}

extern "C" {

EMSCRIPTEN_KEEPALIVE double newTensor(DType type, const double* sizes, size_t rank) {
  return guarded([&] { return handleOf(Tensor(type, shapeAt(sizes, rank))); });
}

EMSCRIPTEN_KEEPALIVE double reshapeTensor(const Tensor* tensor, const double* sizes, size_t rank) {
  return guarded([&] { return handleOf(tensor->reshaped(shapeAt(sizes, rank))); });
}

// A contiguous one of that type.
EMSCRIPTEN_KEEPALIVE double convertTensor(const Tensor* tensor, DType type) {
  return guarded([&] { return handleOf(tensor->as(type).contiguous()); });
}

EMSCRIPTEN_KEEPALIVE void dropTensor(const Tensor* tensor) { delete tensor; }

EMSCRIPTEN_KEEPALIVE double dataOfTensor(const Tensor* tensor) {
  return addressAsResult(tensor->data());
}
EMSCRIPTEN_KEEPALIVE int rankOfTensor(const Tensor* tensor) { return tensor->rank(); }
EMSCRIPTEN_KEEPALIVE int sizeOfTensor(const Tensor* tensor, int axis) {
  return tensor->shape().begin()[axis];
}

EMSCRIPTEN_KEEPALIVE double bytesInTensors() { return static_cast<double>(Storage::bytesInUse()); }
}

}  // namespace tensorpress
