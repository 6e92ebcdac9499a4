// softmax(scale × queries × keysᵀ + mask) × values. It holds the scores of only a few queries at a
// time.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace tensorpress {

// The scores as they are after each step.
enum class ScoreStage : uint8_t { Product, Capped, Masked, Softmax };

struct Attention {
  // [batch, heads, positions, width]. Keys and values may have fewer heads, each for a group of
  // queries'.
  Tensor queries, keys, values;
  Tensor mask;  // If present, it is broadcast to [batch, heads, queries, keys].
  float scale = 1;
  float softcap = 0;
  // A query sees the keys from `before` ahead of its own position to `after` behind it. -1 is no
  // bound.
  int64_t before = -1, after = -1;
  // For each item of the batch, or empty: the position of its first query (0), and its number of
  // keys (all).
  Integers offsets, lengths;
  // A query that sees no key gives zeros. Otherwise it gives NaN, as a plain softmax does.
  bool zeroesBlindQueries = true;
  std::optional<ScoreStage> keptScores;
};

struct Attended {
  // [batch, heads, queries, width], which lies with the heads of a query together.
  Tensor result;
  Tensor scores;
};

Attended attend(Attention attention);

// Rotary position embedding of [batch, heads, positions, width]. `cosines` and `sines` are
// broadcast to [batch, positions, pairs]. The values past the pairs stay as they are.
Tensor rotate(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved);

}  // namespace tensorpress
