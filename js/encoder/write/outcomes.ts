import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Piece } from '../../engine/elements.js';
import type { Distortion } from '../../engine/encoder.js';
import { decibels } from '../../engine/values.js';
import type { Outcome, Region } from '../../model/model-file.js';
import type { Copies } from '../analyse/copies.js';
import type { EncodedFrame } from '../frame.js';

/** Adds up, region by region, what a file's frames came to. */
export class Tally {
  readonly #storedBytes: Float64Array;
  readonly #distortions = new Map<number, Distortion[]>();

  constructor(private readonly regions: readonly Region[]) {
    this.#storedBytes = new Float64Array(regions.length);
  }

  add(pieces: readonly Piece[], { storedBytes, distortions }: EncodedFrame): void {
    for (const [i, { region }] of pieces.entries()) {
      if (region === undefined) continue;
      this.#storedBytes[region] += storedBytes[i];
      const distortion = distortions.get(i);
      if (distortion) append(this.#distortions, region, distortion);
    }
  }

  outcomes(reasons: ReadonlyMap<Region, string>, copies: Copies): Outcome[] {
    const own = this.#own(reasons);
    if (copies.of.size === 0) return own;
    const byRegion = new Map(this.regions.map((region, i) => [region, own[i]]));
    return this.regions.map((region, i) => {
      const source = copies.of.get(region)?.region;
      if (!source) return own[i];
      const { snrDb, step } = byRegion.get(source) ?? {};
      return { ...own[i], snrDb, step, copyOf: source.tensor.name };
    });
  }

  #own(reasons: ReadonlyMap<Region, string>): Outcome[] {
    return this.regions.map((region, i) => {
      const storedBytes = Math.round(this.#storedBytes[i]);
      const distortions = this.#distortions.get(i);
      if (!distortions) return { storedBytes, exactBecause: reasons.get(region) };
      const snrDb = decibels(
        sum(distortions, ({ signal }) => signal),
        sum(distortions, ({ noise }) => noise),
      );
      const steps = distortions.map(({ medianStep }) => medianStep).sort((a, b) => a - b);
      return {
        storedBytes,
        snrDb: Number(snrDb.toFixed(2)),
        step: Number(steps[steps.length >> 1].toPrecision(4)),
      };
    });
  }
}
