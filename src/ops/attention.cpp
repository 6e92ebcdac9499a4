// ONNX's own Attention and RotaryEmbedding.
#include "kernels/attention.h"

#include <cmath>
#include <limits>

#include "ops/common.h"

namespace tensorpress::ops {
namespace {

// What is added to the scores. A mask that is too short hides the other keys.
Tensor biasOf(const Tensor& mask, int64_t keys) {
  const Tensor hidden = Tensor::scalar(-std::numeric_limits<float>::infinity());
  Tensor bias = mask.type() == DType::Bool ? where(mask, Tensor::scalar(0), hidden) : mask.floats();
  if (bias.rank() == 0 || bias.size(-1) >= keys) return bias;
  return concatenate(
      std::array{bias, hidden.broadcastTo(bias.shape().with(-1, keys - bias.size(-1)))}, -1);
}

Tensor attention(Call& call) {
  enum Input : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kLengths };
  const bool hasHeads = call[kQueries].rank() == 4;
  const auto headsOf = [&](Input input, const char* count) {
    return hasHeads ? call[input] : splitHeads(call[input], call.integer(count));
  };
  const Tensor queries = headsOf(kQueries, "q_num_heads");
  Attention how{
      .queries = queries,
      .keys = appendToCache(call.optional(kPastKeys), headsOf(kKeys, "kv_num_heads")),
      .values = appendToCache(call.optional(kPastValues), headsOf(kValues, "kv_num_heads")),
      .scale = call.real("scale", 1 / std::sqrt(static_cast<float>(queries.size(3)))),
      .softcap = call.real("softcap"),
      .before = call.integer("left_window_size", -1),
      .after = call.flag("is_causal") ? 0 : call.integer("right_window_size", -1),
      .lengths = call.list(kLengths, "nonpad_kv_seqlen")};
  if (call.has(kMask)) how.mask = biasOf(call[kMask], how.keys.size(2));
  for (const int64_t length : how.lengths)
    how.offsets.push_back(std::max<int64_t>(length, 0) - queries.size(2));
  if (call.has(kPastKeys)) how.offsets.assign(queries.size(0), call[kPastKeys].size(2));
  if (call.wants(3))
    how.keptScores = static_cast<ScoreStage>(call.integer("qk_matmul_output_mode"));
  call.give(1, how.keys);
  call.give(2, how.values);
  const Attended attended = attend(std::move(how));
  call.give(3, attended.scores);
  return hasHeads ? attended.result : joinHeads(attended.result);
}

Tensor embedPositions(Call& call) {
  const bool hasHeads = call[0].rank() == 4;
  const Tensor x = hasHeads ? call[0] : splitHeads(call[0], call.integer("num_heads"));
  const int64_t width = call.integer("rotary_embedding_dim");
  const auto anglesOf = [&](size_t input) {
    return (call.has(3) ? gather(call[input], 0, call[3]) : call[input])
        .sliced(-1, 0, (width > 0 ? width : x.size(3)) / 2);
  };
  const Tensor rotated = rotate(x, anglesOf(1), anglesOf(2), call.flag("interleaved"));
  return hasHeads ? rotated : joinHeads(rotated);
}

constexpr Operator kOperators[] = {
    {"Attention", "FFFaffa>0120",
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 "
     "right_window_size scale softcap "
     "softmax_precision",
     attention},
    {"RotaryEmbedding", "FFFa>0", "interleaved num_heads rotary_embedding_dim", embedPositions},
};

}  // namespace

extern const Family kAttention{"", kOperators};

Tensor splitHeads(const Tensor& x, int64_t heads) {
  require(x.rank() == 3 && heads > 0 && x.size(2) % heads == 0, "{} can't be split into {} heads",
          x.shape(), heads);
  return x.reshaped({x.size(0), x.size(1), heads, x.size(2) / heads}).swapped(1, 2);
}

Tensor joinHeads(const Tensor& x) {
  return x.swapped(1, 2).reshaped({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

}  // namespace tensorpress::ops
