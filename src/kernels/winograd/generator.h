// The matrices of Winograd's F(unit, kernel), by Lagrange interpolation. For a tile d and a kernel
// g, their correlation is Aᵀ [(G g) ⊙ (Bᵀ d)]. All of this also runs at compile time.
#pragma once

#include <array>
#include <cstddef>

namespace tensorpress::winograd {

// The tile's size, unit + kernel - 1. Past this, rounding errors swamp float32.
constexpr size_t kLargestAlpha = 16;

using Points = std::array<double, kLargestAlpha - 1>;
using Matrix = std::array<std::array<double, kLargestAlpha>, kLargestAlpha>;

struct Matrices {
  size_t unit;
  size_t kernel;
  size_t alpha;
  Matrix a;  // [alpha, unit]
  Matrix b;  // [alpha, alpha]
  Matrix g;  // [alpha, kernel]
};

// MNN's points: 0, s, -s, 2s, -2s, …
constexpr Points evenPoints(double spacing) {
  Points points{};
  for (size_t i = 1; i < points.size(); ++i) {
    const size_t multiple = (i + 1) / 2;
    points[i] = spacing * static_cast<double>(multiple) * (i % 2 == 1 ? 1 : -1);
  }
  return points;
}

// What convolution uses. Reciprocal pairs keep the powers near 1, and the errors far smaller.
constexpr Points kAccuratePoints{0,       1,    -1,    2, -2, 0.5,  -0.5, 4. / 3,
                                 -4. / 3, 0.75, -0.75, 4, -4, 0.25, -0.25};

// Takes the first alpha - 1 points, and infinity as the last.
constexpr Matrices generate(size_t unit, size_t kernel, const Points& points, bool dividedInG) {
  const size_t last = unit + kernel - 2;
  Matrices m{unit, kernel, last + 1, {}, {}, {}};
  for (size_t i = 0; i <= last; ++i) {
    // The product of (x - point) over the other finite points, and its value at this one.
    std::array<double, kLargestAlpha> product{1};
    double value = 1;
    for (size_t j = 0; j < last; ++j) {
      if (j == i) continue;
      for (size_t power = last; power > 0; --power)
        product[power] = product[power - 1] - points[j] * product[power];
      product[0] *= -points[j];
      if (i < last) value *= points[i] - points[j];
    }
    const double moved = !dividedInG ? 1 : i == 0 && value < 0 ? -value : value;
    for (size_t power = 0; power <= last; ++power)
      m.b[power][i] = product[power] / (value / moved) + 0.0;
    double raised = 1;
    for (size_t power = 0; i < last && power <= last; raised *= points[i], ++power) {
      if (power < unit) m.a[i][power] = raised;
      if (power < kernel) m.g[i][power] = raised / moved + 0.0;
    }
  }
  m.a[last][unit - 1] = 1;
  m.g[last][kernel - 1] = 1;
  return m;
}

}  // namespace tensorpress::winograd
