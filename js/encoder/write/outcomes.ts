import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Distortion, Piece } from '../../engine/elements.js';
import { decibels } from '../../engine/values.js';
import type { Outcome, Region } from '../../model/model-file.js';
import type { EncodedFrame } from '../frame.js';
import type { Recipe } from '../plan/recipe.js';

export const snrOf = (distortions: Distortion[]) =>
  Number(
    decibels(
      sum(distortions, ({ signal }) => signal),
      sum(distortions, ({ noise }) => noise),
    ).toFixed(2),
  );

/** Adds up, region by region, what a file's frames came to. */
export class Tally {
  readonly #storedBytes: Float64Array;
  readonly #distortions = new Map<number, Distortion[]>();

  constructor(private readonly regions: readonly Region[]) {
    this.#storedBytes = new Float64Array(regions.length);
  }

  add(
    pieces: readonly Piece[],
    { storedBytes, distortions }: Pick<EncodedFrame, 'storedBytes' | 'distortions'>,
  ): void {
    for (const [i, { region }] of pieces.entries()) {
      if (region === undefined) continue;
      this.#storedBytes[region] += storedBytes[i];
      const distortion = distortions.get(i);
      if (distortion) append(this.#distortions, region, distortion);
    }
  }

  outcomes(recipe: Recipe): Outcome[] {
    const { copies, notes } = recipe;
    const measured = this.#own(recipe);
    const own = notes
      ? measured.map((outcome, i) => ({ ...outcome, ...notes.get(this.regions[i]) }))
      : measured;
    if (copies.of.size === 0) return own;
    const byRegion = new Map(this.regions.map((region, i) => [region, own[i]]));
    return this.regions.map((region, i) => {
      const source = copies.of.get(region)?.region;
      if (!source) return own[i];
      const { snrDb, step } = byRegion.get(source) ?? {};
      return { ...own[i], snrDb, step, copyOf: source.tensor.name };
    });
  }

  #own({ reasons, treatments }: Recipe): Outcome[] {
    return this.regions.map((region, i) => {
      const storedBytes = Math.round(this.#storedBytes[i]);
      const distortions = this.#distortions.get(i);
      if (!distortions) return { storedBytes, exactBecause: reasons.get(region) };
      const steps = distortions.map(({ medianStep }) => medianStep).sort((a, b) => a - b);
      return {
        storedBytes,
        snrDb: snrOf(distortions),
        calibrated: treatments.get(region)?.isCalibrated || undefined,
        step: Number(steps[steps.length >> 1].toPrecision(4)),
      };
    });
  }
}
