// Measures how an output of floats differs from the original's. src/analyse/outputs.h has the method.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import {
  learnLayout,
  type NameKind,
  type OutputLayout,
  summarize,
  tallyRun,
} from '../../engine/outputs.js';
import { type ForeignTensor, floatsOf, Tensor } from '../../tensor/tensor.js';
import type { Meter, Reading } from './meter.js';

// The layout is learnt from the first runs, which wait for that. More show rarer masks, and take memory.
export const RUNS_TO_LEARN_FROM = 64;
const VALUES_TO_LEARN_FROM = 1 << 23;

/** What the original's outputs are like, by their names. All candidates are measured by the same. */
export type Layouts = Map<string, OutputLayout>;

interface Run {
  expected: Float32Array;
  actual: Float32Array;
  shape: readonly number[];
  sample: number;
}

function kindOfName(name: string): NameKind {
  if (/embed|hidden|pool|state|feature|present|vector/i.test(name)) return 'features';
  if (/logit/i.test(name)) return 'logits';
  return /prob|score|softmax|class|pred/i.test(name) ? 'scores' : 'other';
}

export class FloatMeter implements Meter {
  readonly #waiting: Run[] = [];
  readonly #measured: { sample: number; tally: Float64Array }[] = [];

  constructor(
    private readonly name: string,
    private readonly layouts: Layouts,
  ) {}

  add(original: ForeignTensor, candidate: ForeignTensor, sample: number): void {
    const [expected, actual] = [original, candidate].map((tensor) =>
      floatsOf(Tensor.from(tensor, 'float32')),
    );
    if (expected.includes(Number.NaN))
      throw invalid(
        `on sample ${sample}, the original's own output "${this.name}" holds NaN, so no error can be measured`,
      );
    if (expected.length > 0) this.#waiting.push({ expected, actual, shape: original.dims, sample });
    const canLearn =
      this.#waiting.length >= RUNS_TO_LEARN_FROM ||
      sum(this.#waiting, (run) => run.expected.length) >= VALUES_TO_LEARN_FROM;
    if (canLearn || this.layouts.has(this.name)) this.#measureWaiting();
  }

  read(): Reading {
    this.#measureWaiting();
    const { name } = this;
    const layout = this.layouts.get(name);
    if (!layout)
      return { ...NO_ERROR, check: { name, relativeError: 0, cosine: 1, worstSample: 0 } };
    const samples = [...new Set(this.#measured.map(({ sample }) => sample))];
    const places = new Map(samples.map((sample, place) => [sample, place]));
    const {
      relativeError,
      margin,
      cosine,
      rows,
      agreements,
      divergence,
      worstSample,
      losses,
      pooledError,
      pooledLosses,
      ...rest
    } = summarize(
      Float64Array.from(this.#measured.flatMap(({ tally }) => [...tally])),
      Int32Array.from(this.#measured, ({ sample }) => Number(places.get(sample))),
      layout,
    );
    const bySample = (values: Float64Array) =>
      new Map(samples.map((sample, place) => [sample, values[place]]));
    const isPooled = pooledError > 0 && kindOfName(name) === 'features';
    return {
      ...rest,
      losses: bySample(losses),
      pooled: isPooled ? { grade: pooledError, losses: bySample(pooledLosses) } : undefined,
      labels: rows > 0 ? { count: rows, changed: rows - agreements } : undefined,
      check: {
        name,
        relativeError,
        ...(samples.length > 1 && { margin }),
        cosine,
        ...(rows > 0 && { top1Agreement: agreements / rows, kl: divergence }),
        worstSample: samples[worstSample] ?? 0,
      },
    };
  }

  #learn(): OutputLayout {
    const [{ shape: first }] = this.#waiting;
    const runs = this.#waiting.filter(({ shape }) => shape.length === first.length);
    return learnLayout(
      runs.map(({ expected, shape }) => ({ values: expected, shape })),
      kindOfName(this.name),
    );
  }

  #measureWaiting(): void {
    if (this.#waiting.length === 0) return;
    const layout = this.layouts.get(this.name) ?? this.#learn();
    this.layouts.set(this.name, layout);
    for (const { expected, actual, shape, sample } of this.#waiting.splice(0))
      this.#measured.push({ sample, tally: tallyRun(expected, actual, shape, layout) });
  }
}

const NO_ERROR = { grade: 0, losses: new Map<number, number>(), freedom: 0, squaredError: 0 };
