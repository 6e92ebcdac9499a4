// onnxruntime's own kinds of attention.
#include <cmath>

#include "kernels/attention.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

float scaleOf(const Call& call, const Tensor& queries) {
  const float given = call.real("scale");
  return given != 0 ? given : 1 / std::sqrt(static_cast<float>(queries.size(3)));
}

Tensor integer(int64_t value) { return Tensor::scalar(static_cast<double>(value), DType::Int64); }

// `mask` has a length for each item, then perhaps a start for each; or a flag for each key.
Tensor biasOfPadding(const Call& call, const Tensor& mask, int64_t batch, int64_t keys) {
  Tensor isSeen = mask.as(DType::Bool);
  if (mask.rank() == 1) {
    const auto boundsFrom = [&](int64_t first) {
      return mask.sliced(0, first, batch).as(DType::Int64).unsqueezed(1);
    };
    isSeen = combine(Binary::Less, countingTo(keys), boundsFrom(0));
    if (mask.count() == 2 * batch)
      isSeen = combine(Binary::And, isSeen,
                       combine(Binary::GreaterOrEqual, countingTo(keys), boundsFrom(batch)));
  }
  require(isSeen.rank() == 2 || isSeen.rank() == 3, "the mask {} must have 1 to 3 axes",
          mask.shape());
  while (isSeen.rank() < 4) isSeen = isSeen.unsqueezed(1);
  return where(isSeen, Tensor::scalar(0), Tensor::scalar(call.real("mask_filter_value", -10000)));
}

// The keys and values include the `past` ones.
Tensor attendWithPadding(const Call& call, Attention how, int64_t past, const Tensor& mask,
                         const Tensor& bias) {
  how.scale = scaleOf(call, how.queries);
  how.mask = bias;
  if (mask) {
    const Tensor padding = biasOfPadding(call, mask, how.queries.size(0), how.keys.size(2));
    how.mask = bias ? padding + bias : padding;
  }
  if (call.flag("unidirectional") && how.queries.size(2) > 1) {
    how.after = 0;
    how.offsets.assign(how.queries.size(0), past);
  }
  return joinHeads(attend(std::move(how)).result);
}

Tensor multiHeadAttention(Call& call) {
  enum Input : uint8_t {
    kQueries,
    kKeys,
    kValues,
    kBias,
    kMask,
    kScoreBias,
    kPastKeys,
    kPastValues
  };
  const int64_t heads = call.integer("num_heads");
  int64_t usedBiases = 0;
  // Packed ones are [batch, positions, heads, 2 or 3, width], and keys that were cached have their
  // heads and their bias.
  const auto headsOf = [&](Input input) {
    if (call[kQueries].rank() == 5) return call[kQueries].at(3, input).swapped(1, 2);
    if (input != kQueries && call[kKeys].rank() == 5)
      return call[kKeys].at(3, input - 1).swapped(1, 2);
    const Tensor& x = call[input];
    if (x.rank() == 4) return x;
    const int64_t first = std::exchange(usedBiases, usedBiases + x.size(-1));
    return splitHeads(call.has(kBias) ? x + call[kBias].sliced(0, first, x.size(-1)) : x, heads);
  };
  const Attention how{headsOf(kQueries), appendToCache(call.optional(kPastKeys), headsOf(kKeys)),
                      appendToCache(call.optional(kPastValues), headsOf(kValues))};
  call.give(1, how.keys);
  call.give(2, how.values);
  return attendWithPadding(call, how, call.has(kPastKeys) ? call[kPastKeys].size(2) : 0,
                           call.optional(kMask), call.optional(kScoreBias));
}

class Projection : public State {
 public:
  Projection(const Tensor& weights, PanelPool* pool) : linear(weights, pool) {}
  Linear linear;
};

std::unique_ptr<State> prepareProjection(const Call& call) {
  auto state = std::make_unique<Projection>(call[1], call.pool);
  if (call.has(2)) state->linear.add(call[2]);
  return state;
}

Tensor projectAndAttend(Call& call) {
  enum Input : uint8_t { kMask = 3, kPast, kScoreBias };
  const Tensor all = static_cast<Projection&>(*call.state).linear.run(call[0]);
  const int64_t third = all.size(-1) / 3;
  const Shape widths = call.attribute("qkv_hidden_sizes") != nullptr
                           ? Shape(call.integers("qkv_hidden_sizes"))
                           : Shape{third, third, third};
  std::array<Tensor, 3> parts;
  for (int64_t i = 0, first = 0; i < 3; first += widths[i++]) {
    parts[i] = splitHeads(all.sliced(-1, first, widths[i]), call.integer("num_heads"));
    if (i > 0 && call.has(kPast))
      parts[i] = concatenate(std::array{call[kPast].at(0, i - 1), parts[i]}, 2);
  }
  if (call.wants(1))
    call.give(1, concatenate(std::array{parts[1].unsqueezed(0), parts[2].unsqueezed(0)}, 0));
  return attendWithPadding(call, {parts[0], parts[1], parts[2]},
                           parts[1].size(2) - parts[0].size(2), call.optional(kMask),
                           call.optional(kScoreBias));
}

// Each item's fresh positions go to its own offset, and zeros fill the rest up to `length`.
Tensor writeToCache(const Tensor& past, const Tensor& fresh, const Integers& offsets,
                    int64_t length) {
  const int64_t held = past ? past.size(2) : 0;
  const int64_t count = fresh.size(2);
  if (length == held + count &&
      std::ranges::all_of(offsets, [&](int64_t offset) { return offset == held; }))
    return appendToCache(past, fresh);
  Tensor cache = Tensor::zeros(DType::Float32, fresh.shape().with(2, length));
  for (int64_t item = 0; item < std::ssize(offsets); ++item) {
    require(offsets[item] <= held, "the cache has {} positions, but seqlens_k needs {}", held,
            offsets[item]);
    if (offsets[item] > 0)
      cache.at(0, item)
          .sliced(1, 0, offsets[item])
          .assign(past.at(0, item).sliced(1, 0, offsets[item]));
    cache.at(0, item).sliced(1, offsets[item], count).assign(fresh.at(0, item));
  }
  return cache;
}

Tensor groupQueryAttention(Call& call) {
  enum Input : uint8_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLastPositions,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kScoreBias
  };
  const Shape heads{call.integer("num_heads"), call.integer("kv_num_heads")};
  Attention how;
  if (call.has(kKeys)) {
    how = {splitHeads(call[kQueries], heads[0]), splitHeads(call[kKeys], heads[1]),
           splitHeads(call[kValues], heads[1])};
  } else {
    const Tensor all = splitHeads(call[kQueries], heads[0] + 2 * heads[1]);
    how = {all.sliced(1, 0, heads[0]), all.sliced(1, heads[0], heads[1]),
           all.sliced(1, heads[0] + heads[1], heads[1])};
  }
  const int64_t count = how.queries.size(2);
  const int64_t total = call[kTotal].integer();
  // A first prompt is padded at its end, so all of its items start at 0.
  const bool isFirstPrompt = count == total;
  for (const int64_t last : call[kLastPositions].integers()) {
    require(last < total && last >= (isFirstPrompt ? 0 : count - 1),
            "seqlens_k has {}, which does not suit {} new positions of {}", last, count, total);
    how.lengths.push_back(last + 1);
    how.offsets.push_back(isFirstPrompt ? 0 : last + 1 - count);
  }
  if (call.flag("do_rotary")) {
    const Tensor positions =
        call.has(kPositions) && !isFirstPrompt
            ? call[kPositions]
            : combine(Binary::Add, countingTo(count),
                      call.has(kPositions) ? integer(call[kPositions].at(0, 0).at(0, 0).integer())
                                           : Tensor::vector(how.offsets).unsqueezed(1));
    const Tensor cosines = gather(call[kCosines], 0, positions);
    const Tensor sines = gather(call[kSines], 0, positions);
    for (Tensor* const rotated : {&how.queries, &how.keys})
      *rotated = rotate(*rotated, cosines, sines, call.flag("rotary_interleaved"));
  }
  const int64_t length = std::max(total, call.has(kPastKeys) ? call[kPastKeys].size(2) : 0);
  how.keys = writeToCache(call.optional(kPastKeys), how.keys, how.offsets, length);
  how.values = writeToCache(call.optional(kPastValues), how.values, how.offsets, length);
  call.give(1, how.keys);
  call.give(2, how.values);
  how.keys = how.keys.sliced(2, 0, total);
  how.values = how.values.sliced(2, 0, total);
  if (call.has(kScoreBias)) how.mask = call[kScoreBias].sliced(-1, 0, total);
  how.scale = scaleOf(call, how.queries);
  how.softcap = call.real("softcap");
  how.after = 0;
  // The window counts the query's own position.
  how.before = std::max<int64_t>(0, call.integer("local_window_size", -1)) - 1;
  return joinHeads(attend(std::move(how)).result);
}

Tensor embedPositions(Call& call) {
  const bool hasHeads = call[0].rank() == 4;
  const int64_t width = call.integer("rotary_embedding_dim");
  const int64_t pairs = width > 0 ? width / 2 : call[2].size(1);
  const int64_t heads = call.integer("num_heads");
  const Tensor x =
      hasHeads ? call[0]
               : splitHeads(call[0],
                            heads > 0 ? heads : call[0].size(2) / std::max<int64_t>(1, 2 * pairs));
  // One position is that of the first.
  const Tensor positions =
      call[1].count() == 1 ? combine(Binary::Add, countingTo(x.size(2)), integer(call[1].integer()))
                           : call[1];
  const auto anglesOf = [&](size_t input) {
    return gather(call[input], 0, positions).sliced(-1, 0, pairs);
  };
  const Tensor rotated = rotate(x, anglesOf(2), anglesOf(3), call.flag("interleaved"));
  return hasHeads ? rotated : joinHeads(rotated);
}

constexpr Operator kOperators[] = {
    {"Attention", "FFfaff>00",
     "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes scale "
     "unidirectional",
     projectAndAttend, 0, prepareProjection, 0b110},
    {"GroupQueryAttention", "FffffAAffaf>000",
     "causal=1 do_rotary kv_num_heads local_window_size num_heads qk_output=0 rotary_interleaved "
     "scale smooth_softmax=0|-1 softcap "
     "k_quant_type=NONE v_quant_type=NONE kv_cache_bit_width qk_norm_epsilon "
     "sliding_window_cache=0",
     groupQueryAttention},
    {"MultiHeadAttention", "Ffffafff>000", "mask_filter_value num_heads scale unidirectional",
     multiHeadAttention},
    {"RotaryEmbedding", "FAFF>0",
     "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale=1", embedPositions},
};

}  // namespace

extern const Family kPrivateAttention{"com.microsoft", kOperators};

}  // namespace tensorpress::ops
