// What an app yields, and how far two such answers are apart.
import { editDistance } from '../../base/edit-distance.js';
import { differenceOf } from '../../engine/values.js';

const isNumbers = (value: unknown): value is ArrayLike<number> =>
  ArrayBuffer.isView(value) ||
  (Array.isArray(value) && value.length > 1 && value.every((item) => typeof item === 'number'));

/** A copy that is text, a vector or JSON. A tensor counts as its values. */
export function plainAnswerOf(answer: unknown): unknown {
  const { data = answer } = Object(answer);
  if (isNumbers(data)) return Float32Array.from(data, Number);
  const json = JSON.stringify(answer ?? null, (_, value) =>
    typeof value === 'bigint' ? Number(value) : value,
  );
  return JSON.parse(json ?? 'null');
}

const wordsOf = (text: string) => text.split(/\s+/).filter(Boolean);

/** 1 − cosine. */
function angleBetween(a: Float32Array, b: Float32Array): number {
  const [first, second] = [a, b].map((data) => ({ data, dtype: 'float32' as const }));
  const { signal, noise } = differenceOf(first, second);
  const { signal: other } = differenceOf(second, second);
  const cosine = (signal + other - noise) / (2 * Math.sqrt(signal * other));
  return noise && (Number.isFinite(cosine) ? Math.max(0, 1 - cosine) : 1);
}

/** `off` of `units` differ: words for text, and else the whole answer. */
export function differenceOfAnswers(
  expected: unknown,
  actual: unknown,
): { off: number; units: number } {
  if (typeof expected === 'string' && typeof actual === 'string') {
    const words = wordsOf(expected);
    return { off: editDistance(words, wordsOf(actual)), units: Math.max(1, words.length) };
  }
  if (
    expected instanceof Float32Array &&
    actual instanceof Float32Array &&
    expected.length === actual.length
  )
    return { off: angleBetween(expected, actual), units: 1 };
  return { off: Number(JSON.stringify(expected) !== JSON.stringify(actual)), units: 1 };
}
