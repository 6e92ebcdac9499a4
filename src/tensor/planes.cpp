#include "tensor/planes.h"

#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// In multiply-adds of a matrix product.
constexpr double kWorkOfAnElement = 8;

struct Axis {
  size_t size = 1;
  std::array<ptrdiff_t, 4> strides{};
};

// From the innermost out. There are always two, if only of one position.
struct Axes {
  std::array<Axis, kMostAxes + 1> all;
  size_t count = 0;
};

Axes mergedAxes(std::span<const Tensor* const> tensors) {
  Axes axes;
  const Shape order = tensors[0]->order();
  for (int place = order.rank(); place-- > 0;) {
    const int64_t axis = order[place];
    Axis next{static_cast<size_t>(tensors[0]->size(axis))};
    if (next.size == 1) continue;
    Axis& inner = axes.all[std::max<size_t>(axes.count, 1) - 1];
    bool follows = axes.count > 0;
    for (size_t i = 0; i < tensors.size(); ++i) {
      next.strides[i] = tensors[i]->stride(axis);
      follows &= next.strides[i] == inner.strides[i] * static_cast<int64_t>(inner.size);
    }
    if (follows) {
      inner.size *= next.size;
    } else {
      axes.all[axes.count++] = next;
    }
  }
  if (axes.count == 0) axes.all[0].strides.fill(1);
  // A transposing copy needs a plane with the contiguous axis of each side.
  for (size_t axis = 2; axis < axes.count && std::abs(axes.all[0].strides[1]) > 1; ++axis)
    if (axes.all[axis].strides[1] == 1) std::swap(axes.all[1], axes.all[axis]);
  axes.count = std::max<size_t>(axes.count, 2);
  return axes;
}

}  // namespace

void forEachPlane(std::initializer_list<const Tensor*> tensors,
                  FunctionRef<void(const Plane&)> kernel) {
  const auto count = static_cast<size_t>((*tensors.begin())->count());
  if (count == 0) return;
  const Axes axes = mergedAxes(tensors);
  const Axis& columns = axes.all[0];
  const Axis& rows = axes.all[1];
  // Threads share the rows, or the columns where there is only one.
  const bool isOneRow = count == columns.size;
  const size_t unit = isOneRow ? 1 : columns.size;
  parallelRanges(
      count / unit, kWorkOfAnElement * static_cast<double>(unit), [&](size_t from, size_t to) {
        while (from < to) {
          const size_t run =
              isOneRow ? to - from : std::min(to - from, rows.size - from % rows.size);
          Plane plane{isOneRow ? 1 : run, isOneRow ? run : columns.size, {}};
          for (size_t i = 0; i < tensors.size(); ++i) {
            ptrdiff_t offset = 0;
            for (size_t axis = isOneRow ? 0 : 1, rest = from; rest > 0;
                 rest /= axes.all[axis++].size)
              offset +=
                  static_cast<ptrdiff_t>(rest % axes.all[axis].size) * axes.all[axis].strides[i];
            const Tensor& tensor = *tensors.begin()[i];
            const auto width = static_cast<ptrdiff_t>(itemSize(tensor.type()));
            plane.operands[i] = {tensor.data<uint8_t>() + offset * width, rows.strides[i],
                                 columns.strides[i]};
          }
          kernel(plane);
          from += run;
        }
      });
}

}  // namespace tensorpress
