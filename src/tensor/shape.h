#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tensor/error.h"

namespace tensorpress {

constexpr int kMostAxes = 8;
constexpr int64_t kMostElements = INT32_MAX;

using Integers = std::vector<int64_t>;

// A tensor's sizes, or a list of its axes. Shapes come from untrusted models, so each access is
// checked. A size fits 31 bits, and so a product of two can't overflow.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes);
  explicit Shape(std::span<const int64_t> sizes);
  // 0, 1, 2, …
  static Shape allAxes(int rank);

  [[nodiscard]] int rank() const { return rank_; }
  // A negative axis counts from the end. This returns it counted from the start.
  [[nodiscard]] int axis(int64_t given) const;
  int64_t operator[](int64_t given) const;
  [[nodiscard]] const int32_t* begin() const { return sizes_.data(); }
  [[nodiscard]] const int32_t* end() const { return begin() + rank_; }
  bool operator==(const Shape& other) const;

  // The product of the sizes from axis `from` up to `to`. Throws if no tensor can be that large.
  [[nodiscard]] int64_t count(int from = 0, int to = kMostAxes) const;

  void set(int64_t given, int64_t size);
  void insert(int at, int64_t size);
  void push(int64_t size) { insert(rank_, size); }
  void erase(int64_t given);

  [[nodiscard]] Shape with(int64_t given, int64_t size) const;
  [[nodiscard]] Shape part(int from, int to = kMostAxes) const;
  Shape operator+(const Shape& more) const;
  // Of a permutation: the one that undoes it.
  [[nodiscard]] Shape inverse() const;

 private:
  std::array<int32_t, kMostAxes> sizes_{};
  int rank_ = 0;
};

// By NumPy's rules.
Shape broadcast(const Shape& a, const Shape& b);

// An axis among `rank`, counted from the start.
int axisAmong(int64_t given, int rank);

}  // namespace tensorpress
