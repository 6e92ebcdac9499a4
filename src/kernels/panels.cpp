#include "kernels/panels.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

// Each returns how many words of the panel it has done.

size_t packFromColumns(const RightMatrix& right, const uint8_t* first, size_t columns,
                       uint32_t* panel) {
  const ptrdiff_t stride = right.columnStride * static_cast<ptrdiff_t>(right.itemSize);
  const size_t words = right.depth * right.itemSize / kVecBytes * 4;
  const Vec flip = wasm_u8x16_splat(right.flip);
  for (size_t half = 0; half < kPanelColumns; half += 4) {
    std::array<const uint8_t*, 4> from{};
    for (size_t i = 0; i < 4; ++i)
      from[i] = first + static_cast<ptrdiff_t>(std::min(half + i, columns - 1)) * stride;
#pragma clang loop unroll(disable)
    for (size_t word = 0; word < words; word += 4) {
      const auto tile = transposeTile({loadVec(from[0] + 4 * word), loadVec(from[1] + 4 * word),
                                       loadVec(from[2] + 4 * word), loadVec(from[3] + 4 * word)});
      unroll<4>([&](auto i) TP_INLINE {
        storeVec(panel + (word + i) * kPanelColumns + half, wasm_v128_xor(tile[i], flip));
      });
    }
  }
  return words;
}

size_t packFromRows(const RightMatrix& right, const uint8_t* row, uint32_t* panel) {
  const ptrdiff_t stride = right.depthStride * static_cast<ptrdiff_t>(right.itemSize);
  auto* const to = reinterpret_cast<uint8_t*>(panel);
  if (right.itemSize == 4) {
#pragma clang loop unroll(disable)
    for (size_t word = 0; word < right.depth; ++word)
      storePair(to + 2 * kVecBytes * word, loadPair(row + static_cast<ptrdiff_t>(word) * stride));
    return right.depth;
  }
  const Vec flip = wasm_u8x16_splat(right.flip);
  const auto bytesAt = [&](size_t k) TP_INLINE {
    return wasm_v128_xor(wasm_v128_load64_zero(row + static_cast<ptrdiff_t>(k) * stride), flip);
  };
#pragma clang loop unroll(disable)
  for (size_t k = 0; k + 4 <= right.depth; k += 4) {
    storePair(to + k * kPanelColumns,
              interleave<2>(interleave<1>(bytesAt(k), bytesAt(k + 1)).first,
                            interleave<1>(bytesAt(k + 2), bytesAt(k + 3)).first));
  }
  return right.depth / 4;
}

Tensor contiguousAlongAnAxis(const Tensor& matrix) {
  require(matrix.rank() == 2, "the weights must be a matrix, not {}", matrix.shape());
  return matrix.stride(0) == 1 || matrix.stride(1) == 1 ? matrix : matrix.copy();
}

}  // namespace

void packPanel(const RightMatrix& right, size_t firstColumn, uint32_t* panel) {
  const auto width = static_cast<ptrdiff_t>(right.itemSize);
  const uint8_t* const first =
      right.values + static_cast<ptrdiff_t>(firstColumn) * right.columnStride * width;
  const size_t columns = std::min(kPanelColumns, right.columns - firstColumn);
  const size_t done = right.depthStride == 1 ? packFromColumns(right, first, columns, panel)
                                             : packFromRows(right, first, panel);
  const size_t words = right.words();
  const size_t perWord = 4 / right.itemSize;
#pragma clang loop unroll(disable)
  for (size_t column = 0; column < kPanelColumns; ++column) {
#pragma clang loop unroll(disable)
    for (size_t word = column < columns ? done : 0; word < words; ++word) {
      uint32_t bits = 0;
#pragma clang loop unroll(disable)
      for (size_t k = word * perWord;
           column < columns && k < std::min((word + 1) * perWord, right.depth); ++k) {
        const uint8_t* const item = first + (static_cast<ptrdiff_t>(k) * right.depthStride +
                                             static_cast<ptrdiff_t>(column) * right.columnStride) *
                                                width;
        bits |= width == 4 ? load<uint32_t>(item)
                           : static_cast<uint32_t>(*item ^ right.flip) << 8 * (k % 4);
      }
      panel[word * kPanelColumns + column] = bits;
    }
  }
}

Panels::Panels(const Tensor& matrix, uint8_t flip)
    : matrix_(contiguousAlongAnAxis(matrix)),
      right_{matrix_.data<uint8_t>(),
             itemSize(matrix.type()),
             static_cast<size_t>(matrix.size(0)),
             static_cast<size_t>(matrix.size(1)),
             matrix_.stride(0),
             matrix_.stride(1),
             flip} {}

void Panels::pack() {
  if (packed_) return;
  packed_ = Tensor(DType::Uint32,
                   {static_cast<int64_t>(count()), static_cast<int64_t>(words()), kPanelColumns});
  for (size_t index = 0; index < count(); ++index)
    packPanel(right_, index * kPanelColumns,
              packed_.data<uint32_t>() + index * words() * kPanelColumns);
  matrix_ = {};
}

bool Panels::wouldBeSecondCopy() const {
  constexpr size_t kLarge = 1 << 20;
  const Storage& storage = matrix_.storage();
  return storage && storage.isShared() && matrix_.bytes() >= std::max(kLarge, storage.size());
}

const uint32_t* Panels::panel(size_t index, void* spare) const {
  if (packed_) return packed_.data<uint32_t>() + index * words() * kPanelColumns;
  packPanel(right_, index * kPanelColumns, static_cast<uint32_t*>(spare));
  return static_cast<uint32_t*>(spare);
}

std::shared_ptr<Panels> PanelPool::panelsOf(const Tensor& matrix, uint8_t flip) {
  const auto [first, end] = entries_.equal_range(matrix.data());
  for (auto at = first; at != end; ++at) {
    const Entry& entry = at->second;
    if (entry.matrix.type() == matrix.type() && entry.matrix.liesAs(matrix) && entry.flip == flip)
      return entry.panels;
  }
  return entries_
      .emplace(matrix.data(), Entry{matrix, flip, std::make_shared<Panels>(matrix, flip)})
      ->second.panels;
}

void PanelPool::packAll(bool evenIfShared) {
  for (auto& [data, entry] : entries_) entry.matrix = {};
  for (auto& [data, entry] : entries_)
    if (entry.panels.use_count() > 1 && (evenIfShared || !entry.panels->wouldBeSecondCopy()))
      entry.panels->pack();
  entries_.clear();
}

std::shared_ptr<Panels> panelsOf(const Tensor& matrix, PanelPool* pool, uint8_t flip) {
  return pool != nullptr ? pool->panelsOf(matrix, flip) : std::make_shared<Panels>(matrix, flip);
}

}  // namespace tensorpress
