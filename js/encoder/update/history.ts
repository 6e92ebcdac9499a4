// What each weight was in a lossy base. One that has not changed keeps its codes, since quantizing it
// anew with a slightly different step would change them all.
import { groupBy } from '../../base/collections.js';
import { blockAt } from '../../engine/encoder.js';
import { decibels, differenceOf } from '../../engine/values.js';
import type { Outcome, Region } from '../../model/model-file.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Analysis, Weight } from '../analyse/analysis.js';
import type { Shaping } from '../analyse/shaping.js';
import type { Supply } from '../cut.js';
import type { ByteWeight } from '../int8/codes.js';
import type { Recipe } from '../plan/recipe.js';
import { quantizedBytes } from '../plan/sizes.js';
import type { Steps } from '../plan/steps.js';
import type { Base, BaseFile } from './base.js';
import {
  type EarlierBytes,
  earlierBytesIn,
  onEarlierGrid,
  readByteWeight,
} from './earlier-bytes.js';
import { type Matchable, matchTensors } from './match.js';
import { matchablesOf } from './ranges.js';

type Quantized = Matchable & { region: Region; bytes?: EarlierBytes };

interface Earlier extends Quantized {
  file: BaseFile;
  outcome: Outcome;
  /** Set where the base's codes are as near to the new values as they were to the old. */
  distortion?: { signal: number; noise: number };
}

const VALUES_AT_ONCE = 1 << 18;
// The catalog rounds to a hundredth.
const SAME_SNR_DB = 0.02;
// Codes are kept if the plan would give them about as many bits. A plan for an error allows no fewer.
const [SPARE_BITS, MISSING_BITS, MISSING_BITS_IN_PLAN] = [0.4, 0.4, 0.05];
// Once kept, they stay while a budget is being met at the cost of the tensors that did change.
const SPARE_BITS_ONCE_KEPT = 1;

async function distortionIfUnchanged(
  now: Matchable,
  before: Matchable,
  snrDb: number,
): Promise<Earlier['distortion']> {
  const total = { signal: 0, noise: 0 };
  for (let first = 0; first < sizeOfShape(now.shape); first += VALUES_AT_ONCE) {
    const pair = [await now.read(first, VALUES_AT_ONCE), await before.read(first, VALUES_AT_ONCE)];
    const { signal, noise } = differenceOf(
      ...pair.map((data = new Float32Array()) => ({ data, dtype: 'float32' as const })),
    );
    total.signal += signal;
    total.noise += noise;
  }
  return Math.abs(decibels(total.signal, total.noise) - snrDb) <= SAME_SNR_DB ? total : undefined;
}

/** A piece that was cut another way has no block to keep, and is quantized like any other. */
const earlierBlocks =
  ({ file: { tpz }, region, outcome, distortion = { signal: 0, noise: 0 } }: Earlier): Supply =>
  async (piece, start) => {
    const offset = region.offset + start;
    const frame = await tpz.frameAt(offset);
    const block = frame && blockAt(frame.stored, frame.size, offset - frame.offset, piece.size);
    if (!block?.length) return piece;
    const share = piece.size / region.length;
    const its = {
      signal: share * distortion.signal,
      noise: share * distortion.noise,
      medianStep: outcome.step ?? 0,
    };
    return {
      ...piece,
      earlier: { block, restored: await tpz.read(offset, piece.size), distortion: its },
    };
  };

export class History {
  readonly #kept = new Set<Weight>();

  private constructor(
    private readonly earlier: ReadonlyMap<Weight, Earlier>,
    private readonly missingBits: number,
  ) {}

  static async of(
    { weights }: Analysis,
    base: Base,
    { plan, signal }: { plan?: unknown; signal?: AbortSignal },
  ): Promise<History> {
    const earlier = new Map<Weight, Earlier>();
    const whole = weights.filter(({ breaks }) => breaks.length === 0);
    for (const [{ path, source }, its] of groupBy(
      whole,
      ({ tensors }) => tensors[0].regions[0].file,
    )) {
      const file = base.fileFor(path);
      if (!file) continue;
      const regions = file.regions.filter(
        (region) => file.outcomes.get(region)?.snrDb !== undefined,
      );
      const olds = matchablesOf(regions, file.tpz).map(
        (old): Quantized => earlierBytesIn(file, old.region) ?? old,
      );
      const news = matchablesOf(
        its.map(({ tensors }) => tensors[0].regions[0].region),
        source,
      ).map((one, i) => ({ ...one, weight: its[i] }));
      // Our own int8 weights stand for floats of any type.
      const anyKind = <T>(list: T[]) => list.map((one) => ({ ...one, kind: '' }));
      for (const [now, old] of await matchTensors(anyKind(news), anyKind(olds), signal)) {
        const outcome = file.outcomes.get(old.region) ?? {};
        const isAlike =
          Boolean(outcome.calibrated) === Boolean(now.weight.shaping?.isCalibrated) &&
          (old.bytes || old.region.tensor.dtype === now.region.tensor.dtype);
        const distortion = isAlike
          ? await distortionIfUnchanged(now, old, outcome.snrDb ?? 0)
          : undefined;
        earlier.set(now.weight, { ...old, file, outcome, distortion });
      }
    }
    return new History(earlier, plan === undefined ? MISSING_BITS : MISSING_BITS_IN_PLAN);
  }

  withUnchangedBlocks(recipe: Recipe, steps: Steps): Recipe {
    const treatments = new Map(recipe.treatments);
    for (const [weight, step] of steps) {
      const earlier = this.#unchanged(weight, step);
      for (const tensor of earlier && !earlier.bytes ? weight.tensors : []) {
        const [{ region }] = tensor.regions;
        const treatment = treatments.get(region);
        if (treatment && earlier && !weight.transposes.has(tensor))
          treatments.set(region, {
            ...treatment,
            version: Math.max(treatment.version ?? 1, earlier.file.tpz.version),
            startSupply: () => earlierBlocks(earlier),
          });
      }
    }
    return { ...recipe, treatments };
  }

  /** For `as: 'int8'`: the codes that the weight keeps, or else the base's grid, on which its new codes lie near the old. */
  async bytesFor(
    weight: Weight,
    shaping: Shaping,
    step: number,
  ): Promise<ByteWeight | Shaping | undefined> {
    const earlier = this.earlier.get(weight);
    if (!earlier?.bytes) return undefined;
    const { file, region, bytes, outcome } = earlier;
    if (this.#unchanged(weight, step)) return readByteWeight(file, region, bytes, outcome);
    return Boolean(outcome.calibrated) === shaping.isCalibrated
      ? onEarlierGrid(shaping, await bytes.scales(), outcome)
      : undefined;
  }

  #unchanged(weight: Weight, step: number): Earlier | undefined {
    const earlier = this.earlier.get(weight);
    if (!earlier?.distortion) return undefined;
    const had = (earlier.outcome.storedBytes ?? 0) / sizeOfShape(earlier.shape);
    const spareBits = 8 * (had - quantizedBytes(weight, step) / weight.count);
    const mostSpare = this.#kept.has(weight) ? SPARE_BITS_ONCE_KEPT : SPARE_BITS;
    if (spareBits > mostSpare || spareBits < -this.missingBits) return undefined;
    this.#kept.add(weight);
    return earlier;
  }
}
