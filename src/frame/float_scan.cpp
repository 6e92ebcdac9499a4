// A weight's top byte holds its sign and most of its exponent, and stays in a narrow range. Where
// every second or fourth byte does so and the others do not, there are floats.
#include "frame/float_scan.h"

#include "base/simd.h"

namespace tensorpress {
namespace {

constexpr size_t kWindow = 512;
constexpr size_t kPhases = 4;
constexpr size_t kPerPhase = kWindow / kPhases;
// Noise scores 56 of 128, with a standard deviation of 6.
constexpr size_t kConvincing = 108;
constexpr size_t kLikeNoise = 84;

struct Kind {
  Element type = Element::Plain;
  size_t topPhase = 0;  // where the top bytes are, modulo the element's size

  bool operator==(const Kind&) const = default;
};

using Counts = std::array<size_t, kPhases>;

// By phase, the bytes whose low seven bits are from `least` to `most`.
Counts countInRange(const uint8_t* window, int8_t least, int8_t most) {
  Vec hits = wasm_i8x16_splat(0);
  for (size_t at = 0; at < kWindow; at += kVecBytes) {
    const Vec bits = wasm_v128_and(loadVec(window + at), wasm_i8x16_splat(0x7f));
    const Vec clamped =
        wasm_u8x16_min(wasm_u8x16_max(bits, wasm_i8x16_splat(least)), wasm_i8x16_splat(most));
    hits = wasm_i8x16_sub(hits, wasm_i8x16_eq(bits, clamped));
  }
  uint32_t sums = 0;
  for (const uint32_t lane : lanesOf<uint32_t>(hits)) sums += lane;
  return {sums & 0xff, sums >> 8 & 0xff, sums >> 16 & 0xff, sums >> 24};
}

Kind classify(const uint8_t* window, Kind previous) {
  const Counts tops = countInRange(window, 0x10, 0x47);
  const auto best = static_cast<size_t>(std::ranges::max_element(tops) - tops.begin());
  // Text may score high by chance, but then in every phase.
  const bool standsOut = tops[best] >= kConvincing && tops[(best + 1) % kPhases] <= kLikeNoise;
  if (standsOut && tops[best ^ 2] <= kLikeNoise) return {Element::Float32, best};
  if (standsOut && tops[best ^ 2] >= kConvincing) {
    // bfloat16's top bytes crowd into a few values; float16's spread four times an octave.
    const size_t crowded = countInRange(window, 0x39, 0x40)[best];
    const size_t needed = previous.type == Element::BFloat16 ? kPerPhase / 2 : kPerPhase * 7 / 8;
    return {crowded >= needed ? Element::BFloat16 : Element::Float16, best % 2};
  }
  // Zeros, as in pruned weights, do not end a run of floats.
  const Counts zeros = countInRange(window, 0, 0);
  const size_t phase = previous.topPhase;
  const bool goesOn =
      tops[phase] + zeros[phase] >= kConvincing && tops[(phase + 1) % kPhases] <= kLikeNoise;
  return goesOn ? previous : Kind{};
}

// Quantized weights have no repeats for LZ to find, and want a table for each tensor.
bool looksLikeCodes(Bytes data) {
  constexpr size_t kSample = 8192;
  if (data.size() < 2 * kSample) return false;
  const Bytes sample = data.subspan(data.size() / 2 - kSample / 2, kSample);
  Writer lz;
  encodeLz(sample, LzEffort::Quick, lz);
  return static_cast<double>(lz.size()) > 0.98 * entropyOf(countBytes(sample)) * kSample / 8;
}

}  // namespace

std::vector<FoundRun> findRuns(Bytes data) {
  std::vector<FoundRun> runs;
  size_t covered = 0;
  const auto plainUpTo = [&](size_t end) {
    const bool codes = looksLikeCodes(data.subspan(covered, end - covered));
    if (end > covered)
      runs.push_back({covered, end - covered, {codes ? Element::Int8 : Element::Plain}});
    covered = end;
  };
  Kind kind;
  size_t kindStart = 0;
  const auto closeRun = [&](size_t end) {
    if (kind.type == Element::Plain) return;
    const size_t width = Elements{kind.type}.width();
    plainUpTo(kindStart + (kind.topPhase + 1) % width);
    runs.push_back({covered, (end - covered) / width * width, {kind.type}});
    covered += runs.back().size;
  };
  for (size_t at = 0; at + kWindow <= data.size(); at += kWindow) {
    const Kind next = classify(&data[at], kind);
    if (next == kind) continue;
    closeRun(at);
    kind = next;
    kindStart = at;
  }
  closeRun(data.size());
  plainUpTo(data.size());
  return runs;
}

}  // namespace tensorpress
