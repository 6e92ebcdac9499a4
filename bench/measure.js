// Also runs in the browser.

/**
 * The best time of each contender, in seconds a call. They take turns, so that a machine whose speed
 * drifts treats them alike. Each turn lasts at least `turnMs`.
 */
export async function race(contenders, { rounds = 7, turnMs = 40, collect = false } = {}) {
  const best = {};
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      if (collect) globalThis.gc?.();
      const start = performance.now();
      let calls = 0;
      do {
        const result = run();
        if (result?.then) await result;
        calls++;
      } while (performance.now() - start < turnMs);
      best[name] = Math.min(best[name] ?? Infinity, (performance.now() - start) / calls / 1000);
    }
  }
  return best;
}

export const megabytesPerSecond = (bytes, seconds) => Math.round(bytes / seconds / 1e6);

export const verdict = (text, met) => `${text}${met ? '' : ' (missed)'}`;

/** A ratio, marked where it falls short of its target. */
export const against = (ratio, target) =>
  verdict(`${ratio.toFixed(ratio < 10 ? 2 : 1)}×`, ratio >= target);

export const geometricMean = (values) =>
  Math.exp(values.reduce((total, value) => total + Math.log(value), 0) / values.length);

export async function drain(stream) {
  const reader = stream.getReader();
  while (!(await reader.read()).done);
}
