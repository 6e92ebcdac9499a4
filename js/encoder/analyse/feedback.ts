// What a layer's covariance is good for: error feedback, a step for each input, or nothing.

import { MIB } from '../../base/bytes.js';
import {
  fromOctaves,
  harmOf,
  inOrder,
  meanOctavesOf,
  meanOf,
  orderOf,
  outOfOrder,
  quantileOf,
  shiftsForCosts,
} from '../../engine/lines.js';
import { type Caution, factorCovariance, measureCosts } from '../../engine/statistics.js';
import type { WeightStatistics } from './statistics.js';

export interface InputCare {
  shifts: Int8Array;
  /** The mean cost of an error of one step. */
  harm: number;
  /** The same without statistics. */
  blindHarm: number;
  couplings?(): Promise<Float32Array>;
  /** Of the inputs in the couplings, where that is not their own. */
  order?: Int32Array;
}

// Real inputs differ from any samples, however many there are. Less doubt of the correlations, or a
// lower floor under the variances, gains on inputs like the samples and loses on all others.
const [LEAST_DOUBT, LEAST_FLOOR] = [0.1, 0.25];
// Added where there are far fewer rows than inputs, whose correlations are mostly chance.
const DOUBT_OF_FEW_ROWS = 0.7;
const USUAL_QUANTILE = 0.95;
// Each method must beat the simpler one by this much, as the held-out rows are few.
const MARGIN = 0.95;
// Without feedback, errors are still balanced, and passed on within a kernel. A covariance of fewer rows does worse.
const [ROWS_PER_INPUT, ROWS_PER_KERNEL_INPUT] = [0.25, 16];
// Memory against time: couplings past this are factored again in each pass.
const MOST_KEPT_BYTES = 256 * MIB;

/** A few giants would make the mean too large, and channels that the samples left asleep the median too small. */
function usualOf(variances: Float32Array): number {
  const limit = quantileOf(variances, USUAL_QUANTILE);
  return meanOf(variances.map((variance) => Math.min(limit, variance))) || meanOf(variances);
}

/** The fewer the rows, the less of their covariance is believed. */
function cautionFor(count: number, variances: Float32Array): Caution {
  const doubt = LEAST_DOUBT + (DOUBT_OF_FEW_ROWS * variances.length) / (variances.length + count);
  const floor = LEAST_FLOOR + 8 / (1 + count);
  return { trust: 1 - doubt, floor: floor * usualOf(variances) };
}

/** The harm at a given number of bits. */
function harmAtOneRate({ harm, shifts }: InputCare): number {
  return harm / fromOctaves(2 * meanOctavesOf(shifts));
}

/** Chooses for one layer after the other. It keeps the couplings that it has room for, and makes the others anew. */
export class FeedbackChooser {
  #room = MOST_KEPT_BYTES;

  /**
   * `blindShifts` are those that the weights alone suggest. With `hasFewLevels`, a fine step would
   * take a block's whole range. So the factors get half their strength, and the loud inputs go first,
   * while there are most others to make up for them.
   */
  async choose(
    statistics: WeightStatistics,
    blindShifts: Int8Array,
    { isKernel, hasFewLevels }: { isKernel: boolean; hasFewLevels: boolean },
  ): Promise<InputCare> {
    const { covariance: readCovariance, heldOut, count = Infinity } = statistics;
    const inputs = blindShifts.length;
    const covariance = await readCovariance?.();
    const isMatrix = covariance?.length === inputs * inputs;
    const variances = Float32Array.from(blindShifts, (_, i) =>
      Math.abs(covariance?.[isMatrix ? i * inputs + i : i] ?? 1),
    );
    const caution = cautionFor(count, variances);
    const believed = variances.map((variance) => variance + caution.floor);
    const tested = heldOut?.some((value) => value !== 0) ? heldOut : undefined;
    const plainCosts = tested ? measureCosts(tested, inputs) : believed;
    const blindHarm = harmOf(plainCosts, blindShifts) || 1;
    let best: InputCare = { shifts: blindShifts, harm: blindHarm, blindHarm };
    if (!readCovariance || !covariance || !(caution.floor > 0)) return best;

    const consider = (costs: Float32Array, realCosts: Float32Array) => {
      const shifts = shiftsForCosts(hasFewLevels ? costs.map(Math.sqrt) : costs);
      const care = { shifts, harm: harmOf(realCosts, shifts), blindHarm };
      const isBetter = harmAtOneRate(care) < MARGIN * harmAtOneRate(best);
      if (isBetter) best = care;
      return isBetter;
    };
    consider(believed, plainCosts);
    if (!isMatrix || count < (isKernel ? ROWS_PER_KERNEL_INPUT : ROWS_PER_INPUT) * inputs)
      return best;
    const order = hasFewLevels ? orderOf(variances) : undefined;
    const { couplings, costs } = factored(covariance, inputs, caution, order);
    const realCosts = tested
      ? measureCosts(order ? inOrder(tested, order, false) : tested, inputs, couplings)
      : costs;
    const [planned, real] = [costs, realCosts].map((values) =>
      order ? outOfOrder(values, order) : values,
    );
    if (!consider(planned, real)) return best;
    return {
      ...best,
      order,
      couplings: this.#keep(couplings) ?? remade(readCovariance, inputs, caution, order),
    };
  }

  #keep(couplings: Float32Array): InputCare['couplings'] {
    if (couplings.byteLength > this.#room) return undefined;
    this.#room -= couplings.byteLength;
    return async () => couplings;
  }
}

const factored = (covariance: Float32Array, inputs: number, caution: Caution, order?: Int32Array) =>
  factorCovariance(order ? inOrder(covariance, order, true) : covariance, inputs, caution);

const remade =
  (
    readCovariance: () => Promise<Float32Array>,
    inputs: number,
    caution: Caution,
    order?: Int32Array,
  ) =>
  async () =>
    factored(await readCovariance(), inputs, caution, order).couplings;
