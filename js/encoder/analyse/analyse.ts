// Stage 3: which tensors are weights, why the others are not, and what each weight would cost.

import { sum } from '../../base/bytes.js';
import { unsupported } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { HEAD_BYTES } from '../../container/records.js';
import { RUNGS } from '../../engine/encoder.js';
import type { ModelFile } from '../../model/model-file.js';
import { type ModelTensor, tensorsOf } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { frameBytesFor, type Treatment } from '../cut.js';
import { type Copies, chooseCopies, mayBeCopied } from './copies.js';
import { emphasisOf } from './emphasis.js';
import { keptBy } from './keep.js';
import {
  FEWEST_VALUES,
  isFloat,
  KEPT,
  REASONS_BY_FINDING,
  reasonsInHeaders,
  whyNoFloats,
} from './reasons.js';
import { type Survey, survey } from './survey.js';
import { findTwins, type Twin } from './twins.js';

/** A tensor that may be quantized, with its twins. They share one step. */
interface Candidate {
  readonly tensors: readonly ModelTensor[];
  /** The values in those of them that are stored. */
  readonly count: number;
  /** Set where it is planned like any other, and then left exact. */
  readonly isKept: boolean;
  /** Where a twin straddles files. */
  readonly breaks: readonly number[];
  /** Set where all its rows get the same care. */
  readonly isEven: boolean;
  /** Of the format, for the codec that its values will get. */
  readonly version?: number;
}

export interface Weight extends Candidate {
  readonly exactBytes: number;
  readonly bytesByRung: readonly number[];
}

export interface Analysis {
  readonly files: readonly ModelFile[];
  readonly tensors: readonly ModelTensor[];
  readonly weights: readonly Weight[];
  readonly copies: Copies;
  /** For every other tensor that is not small. */
  readonly reasons: ReadonlyMap<ModelTensor, string>;
  /** About what all but the weights will take. Measured only for `targetBytes`. */
  readonly restBytes: number;
}

export interface AnalyseOptions extends JobOptions {
  keep?: string[];
  bits?: number;
  targetBytes?: number;
  split?: number;
  plan?: { shaped?: boolean };
  advance(bytes: number): void;
}

// Below this, exact coding wins only where values repeat, which the survey sees for itself.
const BITS_NEAR_EXACT = 7;
// What exact coding leaves of weights, where it was not measured.
const USUAL_EXACT_SHARE = 0.85;
const CATALOG_BYTES_PER_TENSOR = 20;
const BYTES_PER_FILE = 200;

/** How the regions of these tensors are to be cut. Twins are cut alike, and so restore alike. */
export function* treatmentsOf({ tensors, breaks, version, isEven }: Candidate, step?: number) {
  for (const { entry, regions } of tensors) {
    const like = String(entry.shape) === String(tensors[0].entry.shape) ? tensors[0].entry : entry;
    const treatment: Treatment = { like, breaks, step, version, ...(!isEven && emphasisOf(like)) };
    for (const { region } of regions) yield [region, treatment] as const;
  }
}

function familiesOf(tensors: ModelTensor[], twins: Twin[][]): ModelTensor[][] {
  const families = new Map(
    twins.map((family) => [family[0].tensor, family.map(({ tensor }) => tensor)]),
  );
  const later = new Set([...families.values()].flatMap((family) => family.slice(1)));
  return tensors
    .filter((tensor) => !later.has(tensor))
    .map((first) => families.get(first) ?? [first]);
}

function surveyed(
  candidate: Candidate,
  { pieces: byRegion }: Survey,
): { weight: Weight; reason?: string } {
  const pieces = candidate.tensors.flatMap(({ regions }) =>
    regions.flatMap(({ region }) => byRegion.get(region) ?? []),
  );
  const weight = {
    ...candidate,
    version: pieces.some(({ version }) => version > 1) ? 2 : 1,
    exactBytes: sum(pieces, ({ exactBytes, size }) => exactBytes || USUAL_EXACT_SHARE * size),
    bytesByRung: Array.from({ length: RUNGS }, (_, rung) =>
      sum(pieces, ({ bytesByRung }) => bytesByRung[rung]),
    ),
  };
  // One piece can spoil a tensor. The other findings describe it only if most of it shows them.
  const findings = pieces.map(({ finding }) => finding).filter((finding) => finding !== 'zeros');
  const shareOf = (kind: string) =>
    findings.filter((finding) => finding === kind).length / findings.length;
  const finding =
    findings.find((kind) => kind === 'notFinite' || kind === 'sentinels') ??
    (['outOfRange', 'mask', 'computed'] as const).find((kind) => shareOf(kind) >= 0.5);
  return { weight, reason: finding && REASONS_BY_FINDING[finding] };
}

export async function analyse(files: ModelFile[], options: AnalyseOptions): Promise<Analysis> {
  const { bits, targetBytes, keep = [] } = options;
  const tensors = tensorsOf(files);
  if (!tensors.some(({ entry }) => isFloat(entry) && !entry.storage?.encoding)) {
    throw unsupported(
      `this model can't be compressed lossily, as ${whyNoFloats(tensors)}; or leave out the budget, to compress it exactly`,
    );
  }
  const kept = keptBy(keep, files, tensors);
  const large = tensors.filter(({ entry }) => sizeOfShape(entry.shape) >= FEWEST_VALUES);
  const reasons = reasonsInHeaders(files, tensors);
  const floats = new Set(large.filter(({ entry }) => isFloat(entry) && !entry.storage?.encoding));
  const twins = await findTwins(
    tensors.filter((tensor) => floats.has(tensor) || mayBeCopied(tensor)),
    options.signal,
  );
  const copies = chooseCopies(files, twins);

  const candidates: Candidate[] = [];
  for (const family of familiesOf([...floats], twins)) {
    const isKept = family.some((tensor) => kept.has(tensor));
    const spared = family.find((tensor) => reasons.has(tensor));
    // Under `bits`, the others must get the steps that they would get if nothing were kept.
    if (spared || (isKept && bits === undefined)) {
      const reason = spared ? `its twin ${spared.name} does` : KEPT;
      for (const tensor of family) reasons.set(tensor, reasons.get(tensor) ?? reason);
      continue;
    }
    const breaks = family.flatMap(({ regions }) =>
      regions.flatMap(({ region }) => region.start || []),
    );
    candidates.push({
      tensors: family,
      count:
        family.filter(({ regions }) => !copies.of.has(regions[0].region)).length *
        sizeOfShape(family[0].entry.shape),
      isKept,
      breaks,
      isEven: options.plan?.shaped !== true && options.plan !== undefined,
    });
  }

  const meanBits = bits ?? (8 * (targetBytes ?? 0)) / sum(candidates, ({ count }) => count);
  const found = await survey(
    files,
    {
      frameBytes: frameBytesFor(options.split),
      copies,
      treatments: new Map(candidates.flatMap((one) => [...treatmentsOf(one)])),
    },
    { exact: meanBits >= BITS_NEAR_EXACT, rest: targetBytes !== undefined },
    options,
  );
  const weights: Weight[] = [];
  let restBytes =
    found.restBytes +
    HEAD_BYTES * found.frames +
    CATALOG_BYTES_PER_TENSOR * tensors.length +
    BYTES_PER_FILE * files.length;
  for (const { weight, reason } of candidates.map((candidate) => surveyed(candidate, found))) {
    if (!reason) weights.push(weight);
    else restBytes += weight.exactBytes;
    for (const tensor of reason ? weight.tensors : []) reasons.set(tensor, String(reason));
  }
  const explained = large.flatMap((tensor) =>
    reasons.has(tensor) ? [[tensor, String(reasons.get(tensor))] as const] : [],
  );
  return { files, tensors, weights, copies, reasons: new Map(explained), restBytes };
}
