// How an output of floats differs, part by part. src/analyse/outputs.h says what the parts are.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { OutputLayout } from '../../engine/outputs.js';
import { learnLayout, measureOutput, signalOf } from '../../engine/outputs.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import { floatsOf, Tensor } from '../../tensor/tensor.js';
import type { Meter, Reading } from './meter.js';
import { marginOfMean, worstOf } from './meter.js';
import type { ScoreKind } from './scores.js';
import { compareScores, isSurelyScores, scoreKindOf } from './scores.js';

// The layout is learnt from the first runs, which wait for that. More show rarer masks, and take memory.
const [RUNS_TO_LEARN_FROM, VALUES_TO_LEARN_FROM] = [64, 1 << 23];
// Among fewer classes, one doubtful sample would outweigh all others in a probe.
const FEWEST_CLASSES = 32;

interface Pair {
  expected: Tensor;
  actual: Tensor;
  sample: number;
}

/** All that depends on the original alone. */
export interface Lesson {
  layout: OutputLayout;
  scores?: ScoreKind;
}

interface Tally {
  /** For each part. */
  energies: number[];
  variations: number[];
  noises: number[];
  rows: number;
  agreements: number;
  divergence: number;
}

const added = (a: number[], b: ArrayLike<number>) =>
  Array.from(b, (value, i) => value + (a[i] ?? 0));

export class FloatMeter implements Meter {
  readonly #bySample = new Map<number, Tally>();
  readonly #waiting: Pair[] = [];
  readonly #cosines: number[] = [];
  #classes = 0;

  /** `lessons` are by the name of the output. It adds its own. */
  constructor(
    private readonly name: string,
    private readonly lessons: Map<string, Lesson>,
  ) {}

  add(expected: ForeignTensor, actual: ForeignTensor, sample: number): void {
    const pair = {
      expected: Tensor.from(expected, 'float32'),
      actual: Tensor.from(actual, 'float32'),
      sample,
    };
    if (floatsOf(pair.expected).includes(Number.NaN))
      throw invalid(
        `on sample ${sample}, the original's own output "${this.name}" holds NaN, so no error can be measured`,
      );
    if (pair.expected.size > 0) this.#waiting.push(pair);
    const hasEnough =
      this.#waiting.length >= RUNS_TO_LEARN_FROM ||
      sum(this.#waiting, (one) => one.expected.size) >= VALUES_TO_LEARN_FROM;
    if (hasEnough || this.lessons.has(this.name)) this.#measureWaiting();
  }

  read(): Reading {
    this.#measureWaiting();
    const tallies = [...this.#bySample];
    const total = (pick: (tally: Tally) => number) => sum(tallies, ([, tally]) => pick(tally));
    const parts = this.#parts(total);
    const worst = parts.reduce((a, b) => (b.square > a.square || Number.isNaN(b.square) ? b : a), {
      part: 0,
      signal: 1,
      square: 0,
    });
    const relativeError = Math.sqrt(worst.square);
    const shares = (pick: (tally: Tally) => number, whole: number) =>
      new Map(
        tallies.map(([sample, tally]) => [
          sample,
          pick(tally) && (tallies.length * pick(tally)) / whole,
        ]),
      );
    const squares = shares(({ noises }) => noises[worst.part], worst.signal);
    const spread = marginOfMean([...squares.values()]);
    const rows = total((tally) => tally.rows);
    const kl = total(({ divergence }) => divergence) / rows;
    const goesByKl = isSurelyScores(this.name, this.lessons.get(this.name)?.scores);
    const ownErrors = tallies.map(
      ([sample, { noises, energies, variations }]): [number, number] => [
        sample,
        noises[worst.part] &&
          noises[worst.part] / signalOf(energies[worst.part], variations[worst.part]),
      ],
    );
    return {
      check: {
        name: this.name,
        relativeError,
        ...(spread !== undefined && { margin: Math.sqrt(worst.square + spread) - relativeError }),
        cosine: this.#cosines.length > 0 ? sum(this.#cosines, Number) / this.#cosines.length : 1,
        ...(rows > 0 && { top1Agreement: total(({ agreements }) => agreements) / rows, kl }),
        worstSample: worstOf(new Map(ownErrors)),
      },
      grade: goesByKl ? Math.sqrt(kl) : relativeError,
      losses: goesByKl ? shares(({ divergence }) => divergence, rows) : squares,
      harm:
        goesByKl && this.#classes >= FEWEST_CLASSES ? kl / 2 : sum(parts, ({ square }) => square),
    };
  }

  /** Each with its squared error. The last are the rows about their own means, which count only where those are large. */
  #parts(total: (pick: (tally: Tally) => number) => number) {
    const groups = this.lessons.get(this.name)?.layout.groups ?? 0;
    const parts = [];
    for (let part = 0; part <= 2 * groups && this.#bySample.size > 0; part++) {
      const energy = total(({ energies }) => energies[part]);
      const signal = signalOf(
        energy,
        total(({ variations }) => variations[part]),
      );
      const noise = total(({ noises }) => noises[part]);
      if (part <= groups || (signal > 0 && signal < energy))
        parts.push({ part, signal, square: noise && noise / signal });
    }
    return parts;
  }

  #learn(): Lesson {
    const [{ expected: first }] = this.#waiting;
    const runs = this.#waiting
      .filter(({ expected }) => expected.ndim === first.ndim)
      .map(({ expected }) => ({ values: floatsOf(expected), shape: expected.shape }));
    const kinds = new Set(runs.map(({ values, shape }) => scoreKindOf(this.name, values, shape)));
    const scores =
      kinds.size === 1
        ? [...kinds][0]
        : (['logits', 'chances'] as const).find((kind) => kinds.has(kind));
    return { layout: learnLayout(runs, isSurelyScores(this.name, scores)), scores };
  }

  #measureWaiting(): void {
    if (this.#waiting.length === 0) return;
    const lesson = this.lessons.get(this.name) ?? this.#learn();
    this.lessons.set(this.name, lesson);
    for (const { expected, actual, sample } of this.#waiting.splice(0)) {
      const sums = measureOutput(
        floatsOf(expected),
        floatsOf(actual),
        expected.shape,
        lesson.layout,
      );
      const scored = lesson.scores && compareScores(lesson.scores, expected, actual);
      const before = this.#bySample.get(sample);
      this.#bySample.set(sample, {
        energies: added(before?.energies ?? [], sums.energies),
        variations: added(before?.variations ?? [], sums.variations),
        noises: added(before?.noises ?? [], sums.noises),
        rows: (before?.rows ?? 0) + (scored?.rows ?? 0),
        agreements: (before?.agreements ?? 0) + (scored?.agreements ?? 0),
        divergence: (before?.divergence ?? 0) + (scored?.divergence ?? 0),
      });
      this.#cosines.push(sums.cosine);
      this.#classes = expected.shape.at(-1) ?? 0;
    }
  }
}
