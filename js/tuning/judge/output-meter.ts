// One output of a model, over all runs: its errors, and whether it is any evidence at all.

import { invalid } from '../../base/errors.js';
import { sameShape, sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import { hashOfTensor } from '../run/recorder.js';
import type { Layouts } from './float-meter.js';
import { FloatMeter } from './float-meter.js';
import { LabelMeter } from './label-meter.js';
import type { Meter, Reading } from './meter.js';

export class OutputMeter {
  #meter: Meter | undefined;
  /** By sample, a hash of what the original gave. */
  readonly #contents = new Map<number, bigint>();
  #size = 0;
  #sizeChange = 0;
  /** The first sample that gave another length. */
  firstChanged: number | undefined;

  constructor(
    readonly name: string,
    private readonly layouts: Layouts,
  ) {}

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  get varies(): boolean {
    return new Set(this.#contents.values()).size > 1;
  }

  add(expected: ForeignTensor, actual: ForeignTensor | undefined, sample: number): void {
    if (!actual) throw invalid(`the candidate has no output "${this.name}"`);
    if (this.#contents.size < 3 || !this.varies)
      this.#contents.set(sample, hashOfTensor(expected, this.#contents.get(sample)));
    this.#size += sizeOfShape(expected.dims);
    this.#meter ??= expected.type.includes('float')
      ? new FloatMeter(this.name, this.layouts)
      : new LabelMeter(this.name);
    if (sameShape(expected.dims, actual.dims)) {
      this.#meter.add(expected, actual, sample);
      return;
    }
    this.firstChanged ??= sample;
    this.#sizeChange += Math.abs(sizeOfShape(actual.dims) - sizeOfShape(expected.dims));
  }

  /** `layerError` stands in where the length changed, unless that changed by more. */
  read(layerError: number): Reading {
    const { name, firstChanged } = this;
    if (firstChanged === undefined) return (this.#meter as Meter).read();
    const error = Math.max(layerError, this.#sizeChange / Math.max(1, this.#size));
    return {
      check: {
        name,
        relativeError: error,
        cosine: 1 / Math.hypot(1, error),
        worstSample: firstChanged,
        lengthChanged: true,
      },
      grade: error,
      losses: new Map(),
      freedom: Infinity,
      squaredError: error * error,
    };
  }
}
