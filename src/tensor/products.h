#pragma once

#include <cstddef>

namespace tensorpress {

// Rows of floats, `stride` apart.
template <class Float>
struct Strided {
  Float* data;
  size_t stride;

  Float* operator[](size_t row) const { return data + row * stride; }
};

struct ProductShape {
  size_t rows;
  size_t depth;
  size_t columns;
};

// sums += left × right. Unlike the layers' product, it gives the same bits on every platform.
void addProducts(Strided<const float> left, Strided<const float> right, Strided<float> sums,
                 ProductShape shape);

}  // namespace tensorpress
