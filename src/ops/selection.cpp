// Operators that pick the best values or boxes.
#include "kernels/select.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

// The indices of the best `k` along the last axis, as int32.
Tensor bestOf(const Tensor& given, int64_t k, bool smallest) {
  const Tensor rows = given.contiguous();
  const int64_t length = rows.size(-1);
  require(k >= 0 && k <= length, "{} values can't be picked from {}", k, length);
  Tensor indices(DType::Int32, rows.shape().with(-1, k));
  if (indices.count() == 0) return indices;
  const Storage state(indices.count() * kSelectionStateBytes);
  const auto count = static_cast<size_t>(length);
  const AxisBatch batch{rows.type(),
                        rows.data<uint8_t>(),
                        static_cast<size_t>(rows.count()) / count,
                        count,
                        1,
                        0,
                        count,
                        smallest};
  if (k == 1) {
    argmaxBatch(batch, state.data(), indices.data<int32_t>());
  } else {
    topkBatch(batch, k, state.data(), indices.data<int32_t>());
  }
  return indices;
}

enum Direction : uint8_t { kLargest, kSmallest };

Tensor argBest(Call& call) {
  const int64_t axis = call.integer("axis");
  const Tensor rows = call[0].moved(axis, -1);
  const int64_t last = rows.size(-1) - 1;
  const bool takesLast = call.flag("select_last_index");
  Tensor indices =
      bestOf(takesLast ? rows.sliced(-1, last, last + 1, -1) : rows, 1, call.variant == kSmallest)
          .as(DType::Int64);
  if (takesLast)
    indices =
        combine(Binary::Subtract, Tensor::scalar(static_cast<double>(last), DType::Int64), indices);
  return call.flag("keepdims", true) ? indices.moved(-1, axis) : indices.at(-1, 0);
}

Tensor topK(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Tensor rows = call[0].moved(axis, -1).contiguous();
  const int64_t k = call.has(1) ? call[1].integer() : call.integer("k");
  const Tensor indices = bestOf(rows, k, !call.flag("largest", true)).as(DType::Int64);
  call.give(1, indices.moved(-1, axis));
  const Tensor places = indices.copy();
  for (int64_t i = 0, count = places.count(); i < count; ++i)
    places.data<int64_t>()[i] += i / k * rows.size(-1);
  return gather(rows.reshaped({rows.count()}), 0, places).moved(-1, axis);
}

struct Box {
  float top, left, bottom, right;

  Box(const float* v, bool isCentred)
      : top(isCentred ? v[1] - v[3] / 2 : std::min(v[0], v[2])),
        left(isCentred ? v[0] - v[2] / 2 : std::min(v[1], v[3])),
        bottom(isCentred ? v[1] + v[3] / 2 : std::max(v[0], v[2])),
        right(isCentred ? v[0] + v[2] / 2 : std::max(v[1], v[3])) {}

  [[nodiscard]] float area() const { return (bottom - top) * (right - left); }
  [[nodiscard]] float intersectionOverUnion(const Box& other) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    return height > 0 && width > 0 ? height * width / (area() + other.area() - height * width) : 0;
  }
};

Tensor suppressNonMaxima(Call& call) {
  const Tensor boxes = call[0].floats().contiguous();
  const Tensor scores = call[1].floats().contiguous();
  require(scores.rank() == 3 && boxes.shape() == Shape{scores.size(0), scores.size(2), 4},
          "the boxes {} don't suit the scores {}", boxes.shape(), scores.shape());
  const int64_t most = call.has(2) ? call[2].integer() : 0;
  const auto mostOverlap = static_cast<float>(call.has(3) ? call[3].number() : 0);
  const bool isCentred = call.flag("center_point_box");
  const int64_t count = scores.size(2);
  Integers selected;
  for (int64_t list = 0; count > 0 && list < scores.shape().count(0, 2); ++list) {
    const int64_t item = list / scores.size(1);
    const Tensor own = scores.at(0, item).at(0, list % scores.size(1));
    // Only those above the threshold are sorted.
    int64_t candidates = count;
    if (call.has(4)) {
      const auto least = static_cast<float>(call[4].number());
      candidates =
          std::count_if(own.data(), own.data() + count, [&](float score) { return score > least; });
    }
    std::vector<Box> kept;
    for (const int64_t index : bestOf(own, candidates, false).integers()) {
      if (std::ssize(kept) >= most) break;
      const Box box(boxes.data() + 4 * (item * count + index), isCentred);
      if (std::ranges::any_of(kept, [&](const Box& other) {
            return box.intersectionOverUnion(other) > mostOverlap;
          }))
        continue;
      kept.push_back(box);
      for (const int64_t part : {item, list % scores.size(1), index}) selected.push_back(part);
    }
  }
  return Tensor::vector(selected).reshaped({std::ssize(selected) / 3, 3});
}

constexpr Operator kOperators[] = {
    {"ArgMax", "A>l", "axis keepdims select_last_index", argBest, kLargest},
    {"ArgMin", "A>l", "axis keepdims select_last_index", argBest, kSmallest},
    {"NonMaxSuppression", "FFaff>l", "center_point_box", suppressNonMaxima},
    {"TopK", "Aa>0l", "axis k largest sorted", topK},
};

}  // namespace

extern const Family kSelection{"", kOperators};

}  // namespace tensorpress::ops
