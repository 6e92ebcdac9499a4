// How one output of a model differs from the original's, over all samples.
import { invalid } from '../base/errors.js';
import { differenceOf } from '../engine/values.js';
import { argmax } from '../nn/select.js';
import { sameShape } from '../tensor/shape.js';
import { type ForeignTensor, floatsOf, Tensor } from '../tensor/tensor.js';

export interface OutputCheck {
  name: string;
  /** The size of the difference over that of the original's values. For labels and text, the share that differs. */
  relativeError: number;
  /** The mean over the samples. */
  cosine: number;
  /** For scores and labels: how often the best is the same. */
  top1Agreement?: number;
  /** The number of the sample with the largest error, from 0. */
  worstSample: number;
  /** Set where some samples gave another length. The error is then the layers' own, and the cosine follows from it. */
  lengthChanged?: true;
}

const NAMED_AS_SCORES = /logit|prob|score|softmax|class|pred/i;
const NAMED_AS_FEATURES = /embed|hidden|pool|state|feature|present|vector/i;

const matchesIn = (expected: ArrayLike<unknown>, actual: ArrayLike<unknown>) =>
  Array.from(expected).filter((value, i) => value === actual[i]).length;

const relative = (noise: number, signal: number) => noise && Math.sqrt(noise / signal);

export class OutputErrors {
  #samples = 0;
  #signal = 0;
  #noise = 0;
  #cosines = 0;
  #choices = 0;
  #agreements = 0;
  #isLabels = false;
  #worst = { sample: 0, error: -1 };
  /** The first sample that gave another length. */
  firstChanged: number | undefined;

  constructor(private readonly name: string) {}

  add(expected: ForeignTensor, actual: ForeignTensor | undefined, sample: number): void {
    if (!actual) throw invalid(`the candidate has no output "${this.name}"`);
    if (!sameShape(expected.dims, actual.dims)) {
      this.firstChanged ??= sample;
      return;
    }
    this.#isLabels = !expected.type.includes('float');
    const error = this.#isLabels
      ? this.#addLabels(expected.data as ArrayLike<unknown>, actual.data as ArrayLike<unknown>)
      : this.#addFloats(Tensor.from(expected, 'float32'), Tensor.from(actual, 'float32'), sample);
    this.#samples++;
    if (error > this.#worst.error) this.#worst = { sample, error };
  }

  /** `layerError` stands in where the length changed. */
  result(layerError: number): OutputCheck {
    const { name, firstChanged } = this;
    if (firstChanged !== undefined)
      return {
        name,
        relativeError: layerError,
        cosine: 1 / Math.hypot(1, layerError),
        worstSample: firstChanged,
        lengthChanged: true,
      };
    const agreement = this.#choices > 0 ? this.#agreements / this.#choices : undefined;
    return {
      name,
      relativeError: this.#isLabels ? 1 - (agreement ?? 1) : relative(this.#noise, this.#signal),
      cosine: this.#isLabels ? (agreement ?? 1) : this.#cosines / this.#samples,
      ...(agreement !== undefined && { top1Agreement: agreement }),
      worstSample: this.#worst.sample,
    };
  }

  #addLabels(expected: ArrayLike<unknown>, actual: ArrayLike<unknown>): number {
    const matches = matchesIn(expected, actual);
    this.#choices += expected.length;
    this.#agreements += matches;
    return 1 - matches / expected.length;
  }

  #addFloats(expected: Tensor, actual: Tensor, sample: number): number {
    if (floatsOf(expected).some(Number.isNaN))
      throw invalid(
        `on sample ${sample}, the original's own output "${this.name}" holds NaN, so no error can be measured`,
      );
    const { signal, noise } = differenceOf(expected, actual);
    const { signal: actualSignal } = differenceOf(actual, actual);
    const cosine = (signal + actualSignal - noise) / (2 * Math.sqrt(signal * actualSignal));
    this.#signal += signal;
    this.#noise += noise;
    this.#cosines += noise === 0 ? 1 : Number.isFinite(cosine) ? cosine : 0;
    const isScores =
      !NAMED_AS_FEATURES.test(this.name) &&
      (expected.ndim === 2 || NAMED_AS_SCORES.test(this.name));
    if (isScores && expected.size > 0 && (expected.shape.at(-1) ?? 0) > 1)
      this.#addLabels(argmax(expected).data, argmax(actual).data);
    return relative(noise, signal);
  }
}
