// A piece and its use, as JavaScript describes them.
#pragma once

#include "convert.h"
#include "quantize/quantize.h"
#include "vectors.h"

namespace tensorpress {

// An array in wasm memory.
struct ArrayAt {
  Address data;
  size_t count;

  template <class T = float>
  [[nodiscard]] std::span<T> as() const {
    return spanAt<T>(data, count);
  }
};

// A run of bytes in wasm memory, and what they are.
struct PieceAt {
  Address data;
  size_t size;
  int element;
  size_t columns;

  [[nodiscard]] MutableBytes bytes() const { return spanAt(data, size); }
  [[nodiscard]] Elements elements() const { return {static_cast<Element>(element), columns}; }
};

struct UsageAt {
  bool outputsAreColumns;
  size_t taps;
  bool outputsAreEqual;
  ArrayAt rowShifts;
  ArrayAt columnShifts;
  double spread;
  ArrayAt offsets;
  size_t inputs;
  Address couplings;
  ArrayAt errors;
  size_t firstInput;
  ArrayAt order;
  bool mayPredict;
  bool isSymmetric;
  FixedGrid grid;

  [[nodiscard]] Usage usage() const {
    return {outputsAreColumns,
            taps,
            outputsAreEqual,
            rowShifts.as<int8_t>(),
            columnShifts.as<int8_t>(),
            spread,
            offsets.as(),
            {inputs, pointerAt<float>(couplings), errors.as(), firstInput, order.as<int32_t>()},
            mayPredict,
            isSymmetric,
            grid};
  }
};

}  // namespace tensorpress
