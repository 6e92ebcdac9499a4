#pragma once

#include "code/encoders.h"

namespace tensorpress {

// The values of a piece as float32, in rows.
class Matrix {
 public:
  Matrix(size_t rows, size_t columns) : values_(rows * columns), columns_(columns) {}
  // Values that do not fill whole rows become one row.
  Matrix(Bytes data, Elements elements);

  [[nodiscard]] size_t size() const { return values_.size(); }
  [[nodiscard]] size_t rows() const { return size() / columns_; }
  [[nodiscard]] size_t columns() const { return columns_; }
  [[nodiscard]] std::span<float> values() const { return values_; }
  [[nodiscard]] std::span<float> row(size_t r) const {
    return values().subspan(r * columns_, columns_);
  }

  // Does nothing without an offset for each column.
  void subtractFromRows(std::span<const float> offsets) const;

 private:
  Buffer<float> values_;
  size_t columns_;
};

}  // namespace tensorpress
