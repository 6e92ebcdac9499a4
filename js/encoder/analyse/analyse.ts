// Stage 3: which tensors are weights, why the others are not, and what each weight would cost.

import { sum } from '../../base/bytes.js';
import { unsupported } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { HEAD_BYTES } from '../../container/records.js';
import { RUNGS } from '../../engine/encoder.js';
import { breathe } from '../../io/platform.js';
import { describeModel } from '../../model/describe.js';
import type { ModelFile } from '../../model/model-file.js';
import { type ModelTensor, tensorsOf } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { frameBytesFor } from '../cut.js';
import type { Analysis, Candidate, Weight } from './analysis.js';
import { chooseCopies, mayBeCopied } from './copies.js';
import { FeedbackChooser } from './feedback.js';
import { keptBy } from './keep.js';
import {
  FEWEST_VALUES,
  hasWeightType,
  isFloat,
  KEPT,
  REASONS_BY_FINDING,
  reasonsInHeaders,
  whyNoFloats,
} from './reasons.js';
import { shapingOf } from './shaping.js';
import type { Statistics, WeightStatistics } from './statistics.js';
import { type Survey, survey } from './survey.js';
import { treatmentsOf } from './treatments.js';
import { findTwins, type Twin } from './twins.js';

export interface AnalyseOptions extends JobOptions {
  keep?: string[];
  bits?: number;
  targetBytes?: number;
  split?: number;
  as?: 'int8';
  plan?: { shaped?: boolean };
  advance(bytes: number): void;
}

// Below this, exact coding wins only where values repeat, which the survey sees for itself.
const BITS_NEAR_EXACT = 7;
// What exact coding leaves of weights, where it was not measured.
const USUAL_EXACT_SHARE = 0.85;
const CATALOG_BYTES_PER_TENSOR = 20;
const BYTES_PER_FILE = 200;

/** A twin's statistics fill the gaps in the first one's. Inputs and outputs are the same for both. */
function statisticsOfFamily(
  [first, ...twins]: ModelTensor[],
  transposes: ReadonlySet<ModelTensor>,
  all: Map<ModelTensor, WeightStatistics>,
): WeightStatistics | undefined {
  let known = all.get(first);
  for (const twin of twins) {
    const its = all.get(twin);
    if (its?.outputAxis === undefined) continue;
    const outputAxis = transposes.has(twin) ? 1 - its.outputAxis : its.outputAxis;
    if (outputAxis !== (known?.outputAxis ?? outputAxis)) continue;
    const { covariance, count, heldOut } = known?.covariance ? known : its;
    known = {
      outputAxis,
      covariance,
      count,
      heldOut,
      sensitivity: known?.sensitivity ?? its.sensitivity,
      lookups: known?.lookups ?? its.lookups,
    };
  }
  return known;
}

export const isFloatInOnnx = ({ entry, regions }: ModelTensor) =>
  isFloat(entry) && regions[0].file.format === 'onnx';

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

export async function analyse(
  files: ModelFile[],
  options: AnalyseOptions,
  statistics?: Statistics,
): Promise<Analysis> {
  const { bits, targetBytes, keep = [] } = options;
  const tensors = tensorsOf(files);
  if (!tensors.some(({ entry }) => hasWeightType(entry) && !entry.storage?.encoding)) {
    throw unsupported(
      `this model can't be compressed lossily, as ${whyNoFloats(tensors)}; or leave out the budget, to compress it exactly`,
    );
  }
  if (options.as && !files.some(({ format }) => format === 'onnx'))
    throw unsupported(
      `as int8 rewrites an ONNX graph, and this model is ${describeModel(files).format}: export it to ONNX, or leave the option out to get its own format back`,
    );
  const kept = keptBy(keep, files, tensors);
  const large = tensors.filter(({ entry }) => sizeOfShape(entry.shape) >= FEWEST_VALUES);
  const reasons = reasonsInHeaders(files, tensors);
  const eligible = new Set(
    large.filter(({ entry }) => hasWeightType(entry) && !entry.storage?.encoding),
  );
  const twins = await findTwins(
    tensors.filter((tensor) => eligible.has(tensor) || mayBeCopied(tensor)),
    options.signal,
  );
  const copies = chooseCopies(files, twins);

  const transposes = new Set(
    twins.flat().flatMap(({ tensor, isTransposed }) => (isTransposed ? tensor : [])),
  );
  const measured = (await statistics?.of(tensors)) ?? new Map();
  const chooser = new FeedbackChooser();
  const candidates: Candidate[] = [];
  for (const family of familiesOf([...eligible], twins)) {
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
    const mayBecomeBytes = options.as === 'int8' && family.every(isFloatInOnnx);
    const known =
      statisticsOfFamily(family, transposes, measured) ?? (mayBecomeBytes ? {} : undefined);
    await breathe(options.signal);
    candidates.push({
      tensors: family,
      transposes,
      count:
        family.filter(({ regions }) => !copies.of.has(regions[0].region)).length *
        sizeOfShape(family[0].entry.shape),
      isKept,
      breaks,
      isEven: options.plan?.shaped !== true && options.plan !== undefined,
      shaping: known && (await shapingOf(family[0], known, chooser)),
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
