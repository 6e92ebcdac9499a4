// Adds up what one weight meets, in memory that does not grow with the samples.

import { invalid } from '../base/errors.js';
import { MOST_CORRELATED_INPUTS, type WeightStatistics } from '../encoder/analyse/statistics.js';
import { addCovariance, fromLowerHalf, lowerHalfOf, measureCosts } from '../engine/statistics.js';
import { inputsOfLayer, type LayerInput } from './layer-inputs.js';

// The sums go through wasm once for so many rows.
const ROWS_AT_ONCE = 512;
const MOST_HELD_OUT = 256;
const HELD_OUT_PER_RUN = 32;
// Neighbouring pixels say much the same, and a row costs the square of its length.
const PRODUCTS_PER_RUN = 4e8;
const [FEWEST_PER_RUN, MOST_PER_RUN] = [48, 512];

class Rows {
  readonly #values: Float32Array;
  #filled = 0;

  constructor(capacity: number, length: number) {
    this.#values = new Float32Array(capacity * length);
  }

  /** Returns what there was no room for. */
  add(rows: Float32Array): Float32Array {
    const taken = rows.subarray(0, this.#values.length - this.#filled);
    this.#values.set(taken, this.#filled);
    this.#filled += taken.length;
    return rows.subarray(taken.length);
  }

  /** Good until the next `add`. */
  take(): Float32Array {
    const rows = this.#values.subarray(0, this.#filled);
    this.#filled = 0;
    return rows;
  }
}

export class Gatherer {
  readonly #outputAxis: number;
  readonly #inputs: number;
  #lookups: Float32Array | undefined;
  #products: { sums: Float32Array; waiting: Rows; heldOut: Rows } | undefined;
  #count = 0;

  constructor(
    private readonly name: string,
    { layer }: LayerInput,
  ) {
    this.#outputAxis = layer.outputAxis;
    this.#inputs = inputsOfLayer(layer);
  }

  add(input: LayerInput, run: number, isHeldOut: boolean): void {
    const { layer } = input;
    // An error can be fed back along only one axis.
    if (layer.outputAxis !== this.#outputAxis) return;
    if (layer.kind === 'table') {
      this.#lookups ??= new Float32Array(layer.weight.tensor.dims?.[layer.outputAxis] ?? 0);
      for (const index of isHeldOut ? [] : input.rows(0, 0))
        this.#lookups[index < 0 ? index + this.#lookups.length : index]++;
      return;
    }
    const inputs = this.#inputs;
    this.#products ??= {
      sums: new Float32Array(inputs > MOST_CORRELATED_INPUTS ? inputs : inputs * inputs),
      waiting: new Rows(ROWS_AT_ONCE, inputs),
      heldOut: new Rows(MOST_HELD_OUT, inputs),
    };
    if (isHeldOut) {
      this.#products.heldOut.add(input.rows(HELD_OUT_PER_RUN, run));
      return;
    }
    const most = Math.max(
      FEWEST_PER_RUN,
      Math.min(MOST_PER_RUN, Math.floor(PRODUCTS_PER_RUN / (inputs * inputs))),
    );
    const rest = this.#products.waiting.add(input.rows(most, run));
    if (rest.length === 0) return;
    this.#flush();
    this.#products.waiting.add(rest);
  }

  finish(): WeightStatistics {
    this.#flush();
    const always = { outputAxis: this.#outputAxis, lookups: this.#lookups };
    if (!this.#products || this.#count === 0) return always;
    const { sums } = this.#products;
    if (sums.length > this.#inputs)
      sums.set(fromLowerHalf(lowerHalfOf(sums, this.#inputs, 1 / this.#count), this.#inputs));
    else sums.set(sums.map((total) => total / this.#count));
    const heldOut = this.#products.heldOut.take();
    if (!sums.every(Number.isFinite) || !heldOut.every(Number.isFinite))
      throw invalid(`on the samples, the layer of "${this.name}" gets NaN or infinity`);
    return {
      ...always,
      covariance: async () => sums,
      count: this.#count,
      heldOut: heldOut.length > 0 ? heldOut : undefined,
    };
  }

  #flush(): void {
    const rows = this.#products?.waiting.take();
    if (!this.#products || !rows?.length) return;
    const { sums } = this.#products;
    const count = rows.length / this.#inputs;
    this.#count += count;
    if (sums.length > this.#inputs) addCovariance(rows, this.#inputs, sums);
    else sums.set(measureCosts(rows, this.#inputs).map((mean, i) => sums[i] + mean * count));
  }
}
