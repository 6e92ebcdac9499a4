// The one loop over strided tensors. It merges the axes that follow each other evenly in all of
// them, and hands the innermost two to a kernel.
#pragma once

#include "tensor/tensor.h"

namespace tensorpress {

struct Plane {
  // Strides are in elements.
  struct Operand {
    uint8_t* data;
    ptrdiff_t rowStride;
    ptrdiff_t stride;

    template <class T>
    [[nodiscard]] T* row(size_t index) const {
      return reinterpret_cast<T*>(data) + static_cast<ptrdiff_t>(index) * rowStride;
    }
  };

  size_t rows;
  size_t columns;
  std::array<Operand, 4> operands;
};

// The tensors have one shape. The first is the one that is written, and sets the order. `kernel`
// may run on any thread, as a Task of parallel.h does.
void forEachPlane(std::initializer_list<const Tensor*> tensors,
                  FunctionRef<void(const Plane&)> kernel);

}  // namespace tensorpress
