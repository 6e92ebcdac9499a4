import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Distortion, Piece } from '../../engine/elements.js';
import { decibels } from '../../engine/values.js';
import type { Outcome, Region } from '../../model/model-file.js';
import type { EncodedFrame } from '../code/frame.js';
import type { Recipe } from '../lower/recipe.js';

const snrOf = (distortions: Distortion[]) =>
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
    const { copies } = recipe;
    const own = this.#own(recipe);
    if (copies.of.size === 0) return own;
    const byRegion = new Map(this.regions.map((region, i) => [region, own[i]]));
    return this.regions.map((region, i) => {
      const source = copies.of.get(region)?.region;
      if (!source) return own[i];
      const { snrDb, step } = byRegion.get(source) ?? {};
      return { ...own[i], snrDb, step, copyOf: source.tensor.name };
    });
  }

  #own({ notes, treatments }: Recipe): Outcome[] {
    return this.regions.map((region, i) => {
      const noted = { storedBytes: Math.round(this.#storedBytes[i]), ...notes.get(region) };
      const distortions = this.#distortions.get(i);
      if (!distortions) return noted;
      const { isCalibrated, hash, usage } = treatments.get(region) ?? {};
      const steps = distortions.map(({ medianStep }) => medianStep).sort((a, b) => a - b);
      return {
        ...noted,
        snrDb: snrOf(distortions),
        calibrated: isCalibrated || undefined,
        step: Number((usage?.grid?.unit ?? steps[steps.length >> 1]).toPrecision(4)),
        hash,
      };
    });
  }
}
