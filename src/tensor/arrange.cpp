#include "tensor/arrange.h"

#include <algorithm>

#include "tensor/copy.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

constexpr int kPositionAxis = 2;

void checkJoin(const Tensor& a, const Tensor& b, int axis) {
  require(a.type() == b.type(), "{} and {} can't be joined", nameOf(a.type()), nameOf(b.type()));
  require(a.rank() == b.rank() && a.shape().with(axis, 0) == b.shape().with(axis, 0),
          "the shapes {} and {} can't be joined along axis {}", a.shape(), b.shape(), axis);
}

// Whether `past` is all that its storage holds so far, and that has room for `length` positions.
bool canGrow(const Tensor& past, int64_t length) {
  const Storage& storage = past.storage();
  const int64_t width = past.size(-1);
  if (past.count() == 0 || past.data<uint8_t>() != storage.data() ||
      static_cast<int64_t>(storage.filledPositions()) != past.size(kPositionAxis))
    return false;
  const auto elements = static_cast<int64_t>(storage.size() / itemSize(past.type()));
  const int64_t perHead = elements / past.shape().count(0, kPositionAxis);
  return perHead >= length * width && past.stride(0) == past.size(1) * perHead &&
         past.stride(1) == perHead && past.stride(2) == width && past.stride(3) == 1;
}

}  // namespace

int64_t indexAmong(int64_t index, int64_t size) {
  require(index >= -size && index < size, "the index {} is out of range for an axis of size {}",
          index, size);
  return index < 0 ? index + size : index;
}

Tensor take(const Tensor& source, int64_t axis, std::span<const int64_t> indices) {
  const Tensor dense = source.dense();
  const int64_t length = dense.size(axis);
  for (const int64_t index : indices) indexAmong(index, length);
  Tensor result(dense.type(), dense.shape().with(axis, std::ssize(indices)), dense.order());
  if (result.count() == 0) return result;
  const size_t run = result.stride(axis) * itemSize(source.type());
  const auto* const from = dense.data<uint8_t>();
  auto* const to = result.data<uint8_t>();
  parallelRanges(result.bytes() / run, static_cast<double>(run), [&](size_t first, size_t end) {
    const uint8_t* slice = from + first / indices.size() * length * run;
    for (size_t i = first, at = first % indices.size(); i < end; ++i) {
      copyRun(slice + (indices[at] < 0 ? indices[at] + length : indices[at]) * run, to + i * run,
              run);
      if (++at < indices.size()) continue;
      at = 0;
      slice += length * run;
    }
  });
  return result;
}

Tensor concatenate(std::span<const Tensor> parts, int64_t axis) {
  const Tensor& largest = *std::ranges::max_element(parts, {}, &Tensor::count);
  axis = largest.shape().axis(axis);
  int64_t length = 0;
  for (const Tensor& part : parts) {
    // Exporters write an empty list with any rank.
    if (part.count() == 0 && largest.count() > 0) continue;
    checkJoin(largest, part, axis);
    length += part.size(axis);
  }
  if (length == largest.size(axis)) return largest;
  Tensor result(largest.type(), largest.shape().with(axis, length), largest.order());
  int64_t start = 0;
  for (const Tensor& part : parts) {
    if (part.count() == 0) continue;
    copyElements(part, result.sliced(axis, start, part.size(axis)));
    start += part.size(axis);
  }
  return result;
}

Tensor appendToCache(const Tensor& past, const Tensor& fresh) {
  const int64_t filled = past && past.count() > 0 ? past.size(kPositionAxis) : 0;
  if (filled == 0) return fresh;
  checkJoin(past, fresh, kPositionAxis);
  const int64_t length = filled + fresh.size(kPositionAxis);
  Tensor cache;
  if (canGrow(past, length)) {
    cache = past.grown(kPositionAxis, length);
  } else {
    constexpr int64_t kLeastRoom = 32;
    const int64_t capacity = length + std::max(kLeastRoom, length / 2);
    cache = Tensor(past.type(), past.shape().with(kPositionAxis, capacity))
                .sliced(kPositionAxis, 0, length);
    copyElements(past, cache.sliced(kPositionAxis, 0, filled));
  }
  copyElements(fresh, cache.sliced(kPositionAxis, filled, length - filled));
  cache.storage().filledPositions() = length;
  return cache;
}

bool startsWith(const Tensor& later, const Tensor& earlier) {
  if (later.data() != earlier.data() || later.type() != earlier.type()) return false;
  const bool isLonger = later.rank() == 4 && earlier.rank() == 4 &&
                        later.size(kPositionAxis) > earlier.size(kPositionAxis);
  return earlier.liesAs(isLonger ? later.sliced(kPositionAxis, 0, earlier.size(kPositionAxis))
                                 : later);
}

}  // namespace tensorpress
