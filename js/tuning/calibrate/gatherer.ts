// Adds up the inputs of a layer, in memory that does not grow with the samples.

import { invalid } from '../../base/errors.js';
import { MOST_CORRELATED_INPUTS } from '../../encoder/analyse/statistics.js';
import { meanOf, scaledBy, sumsOf } from '../../engine/lines.js';
import { addCovariance, lowerHalfOf, meanSquares } from '../../engine/statistics.js';
import type { LayerInput } from '../run/layer-inputs.js';

// The sums go through wasm once for so many rows.
const ROWS_AT_ONCE = 512;
// Enough to choose between three methods, and from several samples.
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

/** About what a `Gatherer` holds. */
export const bytesToGather = (inputs: number) =>
  4 * inputs * ((inputs > MOST_CORRELATED_INPUTS ? 1 : inputs) + ROWS_AT_ONCE + MOST_HELD_OUT);

export interface GatheredInputs {
  /** The lower half, or only the diagonal. */
  covariance: Float32Array;
  count: number;
  heldOut: Float32Array;
}

export class Gatherer {
  readonly #sums: Float32Array;
  readonly #waiting: Rows;
  readonly #heldOut: Rows;
  #count = 0;

  constructor(
    private readonly name: string,
    private readonly inputs: number,
  ) {
    this.#sums = new Float32Array(inputs > MOST_CORRELATED_INPUTS ? inputs : inputs * inputs);
    this.#waiting = new Rows(ROWS_AT_ONCE, inputs);
    this.#heldOut = new Rows(MOST_HELD_OUT, inputs);
  }

  /** `seed` picks the rows. */
  add({ rows }: LayerInput, seed: number, isHeldOut: boolean): void {
    if (isHeldOut) {
      this.#heldOut.add(rows(HELD_OUT_PER_RUN, seed));
      return;
    }
    const affordable = Math.floor(PRODUCTS_PER_RUN / (this.inputs * this.inputs));
    const rest = this.#waiting.add(
      rows(Math.max(FEWEST_PER_RUN, Math.min(MOST_PER_RUN, affordable)), seed),
    );
    if (rest.length === 0) return;
    this.#flush();
    this.#waiting.add(rest);
  }

  /** Undefined for a layer that never ran. */
  finish(): GatheredInputs | undefined {
    this.#flush();
    const count = this.#count;
    if (count === 0) return undefined;
    const covariance =
      this.#sums.length > this.inputs
        ? lowerHalfOf(this.#sums, this.inputs, 1 / count)
        : scaledBy(this.#sums, 1 / count);
    const heldOut = this.#heldOut.take();
    if (!Number.isFinite(meanOf(covariance)))
      throw invalid(`on the samples, the layer of "${this.name}" gets values too large to square`);
    return { covariance, count, heldOut };
  }

  #flush(): void {
    const rows = this.#waiting.take();
    const count = rows.length / this.inputs;
    if (count === 0) return;
    this.#count += count;
    if (this.#sums.length > this.inputs) addCovariance(rows, this.inputs, this.#sums);
    else this.#sums.set(sumsOf(this.#sums, scaledBy(meanSquares(rows, this.inputs), count)));
  }
}
