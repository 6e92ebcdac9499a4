// How often an output of labels, indices or text differs.

import { sum } from '../../base/bytes.js';
import { marginOfMean } from '../../engine/outputs.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Meter, Reading } from './meter.js';
import { worstOf } from './meter.js';

// With more kinds than these, none is so common that it could hide the others.
const MOST_COUNTED = 4096;

export class LabelMeter implements Meter {
  readonly #bySample = new Map<number, { count: number; misses: number }>();
  readonly #counts = new Map<unknown, number>();

  constructor(private readonly name: string) {}

  add(expected: ForeignTensor, actual: ForeignTensor, sample: number): void {
    const [labels, given] = [expected.data, actual.data] as ArrayLike<unknown>[];
    const tally = this.#bySample.get(sample) ?? { count: 0, misses: 0 };
    this.#bySample.set(sample, tally);
    for (let i = 0; i < labels.length; i++) {
      const seen = this.#counts.get(labels[i]);
      if (seen || this.#counts.size < MOST_COUNTED) this.#counts.set(labels[i], (seen ?? 0) + 1);
      if (labels[i] !== given[i]) tally.misses++;
    }
    tally.count += labels.length;
  }

  read(): Reading {
    const tallies = [...this.#bySample];
    const [count, misses] = [
      sum(tallies, ([, one]) => one.count),
      sum(tallies, ([, one]) => one.misses),
    ];
    // Where nearly all are one label, such as "nothing here", getting that right proves little.
    const others = count - Math.max(0, ...this.#counts.values());
    const telling = others > 0 ? Math.min(count, 2 * others) : count;
    const error = misses && misses / telling;
    const losses = new Map(
      tallies.map(([sample, one]) => [
        sample,
        one.misses && (tallies.length * one.misses) / telling,
      ]),
    );
    const agreement = count > 0 ? 1 - misses / count : 1;
    const margin = marginOfMean(Float64Array.from(losses.values()));
    return {
      check: {
        name: this.name,
        relativeError: error,
        // No miss among n still allows for 3 in n.
        ...(losses.size > 1 && { margin: Math.max(margin, 3 / Math.max(3, telling)) }),
        cosine: agreement,
        top1Agreement: agreement,
        worstSample: worstOf(
          new Map(tallies.map(([sample, one]) => [sample, one.misses / one.count || 0])),
        ),
      },
      grade: Math.sqrt(error),
      losses,
      freedom: Infinity,
      isDiscrete: true,
      labels: { count, changed: misses },
      squaredError: 0,
    };
  }
}
