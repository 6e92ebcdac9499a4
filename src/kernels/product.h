// What all matrix products share: the loop over blocks of rows and over panels, and what becomes of
// the sums.
#pragma once

#include "kernels/activation.h"
#include "kernels/panels.h"

namespace tensorpress {

// A result: activation(sum × scale + bias + residual), with a scale and a bias for each column.
struct Output {
  float* values;
  size_t stride;
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;  // It lies as `values` does.
  Activation activation;

  // The part from this row and this column on.
  [[nodiscard]] Output from(size_t row, size_t column) const;
  // Adds the residual and activates. The kernels apply the scale and the bias themselves.
  void finish(size_t rows, size_t columns) const;
};

// Memory for each thread. Its parts start at cache lines.
class Scratch {
 public:
  Scratch(size_t threads, std::initializer_list<uint64_t> bytesOfParts);

  template <class T = float>
  [[nodiscard]] T* part(size_t thread, size_t index) const {
    return reinterpret_cast<T*>(memory_.data() + thread * starts_.back() + starts_[index]);
  }

 private:
  std::array<size_t, 7> starts_{};
  Storage memory_;
};

// One kind of product, for runProduct. Its functions run on any thread.
class Product {
 public:
  virtual ~Product() = default;
  // Turns a tile of floats, which it may change, into what multiplyPanel reads.
  virtual void convertTile(float* /*floats*/, size_t /*firstRow*/, uint8_t* /*tile*/) const {}
  // Writes `rows` rows of one panel's columns.
  virtual void multiplyPanel(const uint8_t* tiles, size_t rows, size_t panel, uint8_t* spare,
                             const Output& out) const = 0;

  size_t columns = 0;
  uint64_t convertedBytes = 0;  // of a tile; 0 where it stays floats
  uint64_t spareBytes = 0;
};

void runProduct(const Product& product, const LeftMatrix& left, const Output& out);

// A layer's right matrix, of any type.
class Weights {
 public:
  virtual ~Weights() = default;
  virtual void multiply(const LeftMatrix& left, const Output& out) const = 0;
};

}  // namespace tensorpress
