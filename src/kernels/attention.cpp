#include "kernels/attention.h"

#include "kernels/float_product.h"
#include "kernels/reduce.h"
#include "kernels/row_product.h"
#include "kernels/vector_math.h"
#include "tensor/copy.h"
#include "tensor/parallel.h"

namespace tensorpress {
namespace {

// Their scores stay in cache between the two products.
constexpr size_t kQueriesAtOnce = 16;
// Fewer do not pay for packing the keys and the values.
constexpr size_t kFewestQueriesToPack = 4;

enum Part : uint8_t { kKeyPanels, kValuePanels, kTiles, kScores };

// [batch, heads, rows, columns], in a form that any thread may use.
struct Heads {
  float* values = nullptr;
  std::array<ptrdiff_t, 4> strides{};

  explicit Heads(const Tensor& tensor) : values(tensor.data()) {
    for (int axis = 0; tensor && tensor.count() > 0 && axis < 4; ++axis)
      strides[axis] = tensor.stride(axis);
  }
  [[nodiscard]] float* row(ptrdiff_t item, ptrdiff_t head, ptrdiff_t index = 0) const {
    return values + item * strides[0] + head * strides[1] + index * strides[2];
  }
};

class Attender {
 public:
  Attender(const Attention& how, const Attended& out)
      : how_(how),
        queries_(how.queries),
        keys_(how.keys),
        values_(how.values),
        mask_(how.mask),
        result_(out.result),
        kept_(out.scores),
        queryCount_(how.queries.size(2)),
        keyCount_(how.keys.size(2)),
        width_(how.queries.size(3)),
        valueWidth_(how.values.size(3)),
        scoreStride_(roundUp(keyCount_, kPanelColumns) + kPanelColumns),
        packs_(queryCount_ >= kFewestQueriesToPack || keys_.strides[3] != 1) {}

  void run() const {
    const auto heads = static_cast<size_t>(how_.queries.size(1));
    const size_t allHeads = how_.queries.size(0) * heads;
    const size_t group = heads / how_.keys.size(1);
    const size_t threads =
        threadsFor(static_cast<double>(allHeads * std::max(queryCount_, kTileRows)) * keyCount_ *
                   (width_ + valueWidth_));
    const size_t blocks = divideUp(queryCount_, kQueriesAtOnce);
    const size_t parts = allHeads % threads == 0 ? 1 : std::min(blocks, threads);
    const uint64_t paddedKeys = scoreStride_ * uint64_t{sizeof(float)};
    const Scratch scratch(threads,
                          {packs_ ? paddedKeys * width_ : 0,
                           packs_ ? paddedKeys * roundUp(valueWidth_, kPanelColumns) : 0,
                           kQueriesAtOnce * (paddedKeys + (width_ + uint64_t{8}) * sizeof(float)),
                           kQueriesAtOnce * paddedKeys});
    parallelFor(allHeads * parts, threads, [&](size_t task, size_t thread) {
      const size_t head = task / parts % heads;
      const size_t item = task / parts / heads;
      const Work work{item,
                      head,
                      keys_.row(item, head / group),
                      values_.row(item, head / group),
                      scratch.part(thread, kKeyPanels),
                      scratch.part(thread, kValuePanels),
                      scratch.part(thread, kTiles),
                      scratch.part(thread, kScores)};
      if (packs_) pack(work);
      for (size_t block = task % parts; block < blocks; block += parts)
        attendBlock(work, block * kQueriesAtOnce);
    });
  }

 private:
  // On one head.
  struct Work {
    size_t item, head;
    const float *keys, *values;
    float *keyPanels, *valuePanels, *tiles, *scores;
  };
  struct Span {
    size_t first, end;
  };

  void pack(const Work& work) const {
    const RightMatrix keys{reinterpret_cast<const uint8_t*>(work.keys),
                           4,
                           width_,
                           keyCount_,
                           keys_.strides[3],
                           keys_.strides[2]};
    for (size_t key = 0; key < keyCount_; key += kPanelColumns)
      packPanel(keys, key, reinterpret_cast<uint32_t*>(work.keyPanels + key * width_));
    const RightMatrix values{reinterpret_cast<const uint8_t*>(work.values),
                             4,
                             keyCount_,
                             valueWidth_,
                             values_.strides[2],
                             1};
    for (size_t column = 0; column < valueWidth_; column += kPanelColumns)
      packPanel(values, column, reinterpret_cast<uint32_t*>(work.valuePanels + column * keyCount_));
  }

  [[nodiscard]] Span keysSeenBy(size_t item, size_t query) const {
    const int64_t position =
        static_cast<int64_t>(query) + (how_.offsets.empty() ? 0 : how_.offsets[item]);
    int64_t end =
        std::min<int64_t>(keyCount_, how_.lengths.empty() ? keyCount_ : how_.lengths[item]);
    if (how_.after >= 0) end = std::min(end, position + how_.after + 1);
    end = std::max<int64_t>(end, 0);
    return {static_cast<size_t>(
                how_.before < 0 ? 0 : std::clamp<int64_t>(position - how_.before, 0, end)),
            static_cast<size_t>(end)};
  }

  // Packs the rows of `left`, and multiplies them by panels that lie `panelDepth` rows apart.
  static void multiply(const LeftMatrix& left, float* tiles, const float* panels, size_t panelDepth,
                       size_t columns, const Output& out) {
    for (size_t row = 0; row < left.rows; row += kTileRows)
      packTile(left, row, tiles + row / kTileRows * tileSize(left.width));
    for (size_t column = 0; column < columns; column += kPanelColumns)
      multiplyFloatPanel(tiles, tileSize(left.width), left.rows, panels + column * panelDepth,
                         left.width, columns - column, out.from(0, column));
  }

  void attendBlock(const Work& work, size_t first) const {
    const size_t rows = std::min(kQueriesAtOnce, queryCount_ - first);
    // No query of the block sees a later key.
    const size_t keys = how_.keptScores ? keyCount_ : keysSeenBy(work.item, first + rows - 1).end;
    const float* const queries = queries_.row(work.item, work.head, first);
    float* const result = result_.row(work.item, work.head, first);
    if (packs_)
      multiply({queries, rows, width_, queries_.strides[2]}, work.tiles, work.keyPanels, width_,
               roundUp(keys, kPanelColumns), {work.scores, scoreStride_});
    for (size_t row = 0; row < rows; ++row) {
      float* const scores = work.scores + row * scoreStride_;
      const auto at = static_cast<ptrdiff_t>(row);
      if (!packs_)
        dotEach(queries + at * queries_.strides[2], work.keys, keys_.strides[2], keys, width_,
                scores);
      weigh(work, first + row, scores, keys);
      if (!packs_)
        addWeighted(scores, work.values, values_.strides[2], keys, valueWidth_,
                    result + at * result_.strides[2]);
    }
    if (packs_) {
      multiply({work.scores, rows, keys, static_cast<ptrdiff_t>(scoreStride_)}, work.tiles,
               work.valuePanels, keyCount_, valueWidth_,
               {result, static_cast<size_t>(result_.strides[2])});
    }
  }

  // Turns a query's products into the weights of the values.
  void weigh(const Work& work, size_t query, float* scores, size_t count) const {
    const auto keep = [&](ScoreStage stage) {
      if (how_.keptScores == stage)
        copyRun(scores, kept_.row(work.item, work.head, query), count * sizeof(float));
    };
    const bool goesByStages = how_.softcap > 0 || how_.keptScores;
    if (goesByStages) activate({.gain = how_.scale}, scores, scores, count);
    keep(ScoreStage::Product);
    if (how_.softcap > 0) {
      activate({.gain = 1 / how_.softcap}, scores, scores, count);
      activate({.function = Function::Tanh, .gain = how_.softcap}, scores, scores, count);
    }
    keep(ScoreStage::Capped);
    float scale = goesByStages ? 1 : how_.scale;
    if (mask_.values != nullptr || scale <= 0) {
      const float* const mask =
          mask_.values != nullptr ? mask_.row(work.item, work.head, query) : nullptr;
      const Vec factor = wasm_f32x4_splat(std::exchange(scale, 1));
#pragma clang loop unroll(disable)
      for (size_t i = 0; i < count; i += 4)
        storeVec(scores + i,
                 multiplyAdd(loadVec(scores + i), factor,
                             mask != nullptr ? loadVec(mask + i) : wasm_f32x4_splat(0)));
    }
    const Span seen = keysSeenBy(work.item, query);
    std::fill(scores, scores + seen.first, -kInfinity);
    std::fill(scores + seen.end, scores + count, -kInfinity);
    keep(ScoreStage::Masked);
    if (!softmaxRow(scores, scores, count, scale) && how_.zeroesBlindQueries)
      std::fill_n(scores, count, 0.F);
    keep(ScoreStage::Softmax);
  }

  const Attention& how_;
  Heads queries_, keys_, values_, mask_, result_, kept_;
  size_t queryCount_, keyCount_, width_, valueWidth_, scoreStride_;
  bool packs_;
};

Tensor withContiguousRows(const Tensor& given) {
  const Tensor tensor = given.floats();
  return tensor.stride(-1) == 1 ? tensor : tensor.contiguous();
}

}  // namespace

Attended attend(Attention attention) {
  const Shape q = attention.queries.shape();
  const Shape k = attention.keys.shape();
  const Shape v = attention.values.shape();
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q[0] == k[0] && q[3] == k[3] &&
              k.part(0, 3) == v.part(0, 3) && k[1] > 0 && q[1] % k[1] == 0,
          "the queries {}, keys {} and values {} don't suit each other", q, k, v);
  for (Integers* const list : {&attention.offsets, &attention.lengths}) {
    require(list->empty() || std::ssize(*list) == q[0],
            "a length is needed for each of the batch's {} items", q[0]);
    for (int64_t& value : *list) value = std::clamp(value, -kMostElements, kMostElements);
  }
  attention.before = std::min(attention.before, kMostElements);
  attention.after = std::min(attention.after, kMostElements);
  attention.queries = withContiguousRows(attention.queries);
  attention.values = withContiguousRows(attention.values);
  attention.keys =
      attention.keys.stride(2) == 1 ? attention.keys.floats() : withContiguousRows(attention.keys);
  if (attention.mask) {
    const Tensor rows =
        withContiguousRows(attention.mask.broadcastTo(broadcast(attention.mask.shape(), {k[2]})));
    // Each row is broadcast on its own, as all rows together may be more than a tensor can hold.
    require(broadcast(rows.shape(), q.with(3, k[2])) == q.with(3, k[2]),
            "the mask {} does not suit the scores {}", attention.mask.shape(), q.with(3, k[2]));
    attention.mask = k[2] > 0 ? rows.sliced(-1, 0, 1).broadcastTo(q.with(3, 1)) : Tensor();
  }
  Attended out{Tensor(DType::Float32, q.with(3, v[3]), {0, 2, 1, 3})};
  if (attention.keptScores) out.scores = Tensor(DType::Float32, q.with(3, k[2]));
  if (q.count(0, 3) > 0) Attender(attention, out).run();
  return out;
}

Tensor rotate(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved) {
  const int64_t pairs = cosines.size(-1);
  require(x.rank() == 4 && cosines.shape() == sines.shape() && 2 * pairs <= x.size(3),
          "the angles {} don't suit the heads {}", cosines.shape(), x.shape());
  const auto tableOf = [&](const Tensor& given) {
    return withContiguousRows(given)
        .broadcastTo({x.size(0), x.size(2), pairs})
        .unsqueezed(1)
        .broadcastTo(x.shape().with(3, pairs));
  };
  const std::array tables{tableOf(cosines), tableOf(sines)};
  Tensor result(DType::Float32, x.shape(), {0, 2, 1, 3});
  result.assign(x);
  const Heads rows(result);
  const Heads cos(tables[0]);
  const Heads sin(tables[1]);
  const auto heads = static_cast<size_t>(x.size(1));
  const auto positions = static_cast<size_t>(x.size(2));
  const ptrdiff_t step = isInterleaved ? 2 : 1;
  for (size_t i = 0, count = result.count() > 0 ? x.shape().count(0, 3) : 0; i < count; ++i) {
    const auto rowOf = [&](const Heads& of) {
      return of.row(i / heads / positions, i % heads, i / heads % positions);
    };
    float* first = rowOf(rows);
    float* second = first + (isInterleaved ? 1 : pairs);
    const float* const c = rowOf(cos);
    const float* const s = rowOf(sin);
#pragma clang loop unroll(disable) vectorize(disable)
    for (ptrdiff_t pair = 0; pair < pairs; ++pair, first += step, second += step)
      *second =
          std::exchange(*first, *first * c[pair] - *second * s[pair]) * s[pair] + *second * c[pair];
  }
  return result;
}

}  // namespace tensorpress
