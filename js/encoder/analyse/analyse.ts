// Stage 3: which tensors are weights, why the others are not, and what each weight would cost.

import { sum } from '../../base/bytes.js';
import { unsupported } from '../../base/errors.js';
import type { Execution } from '../../base/options.js';
import { HEAD_BYTES } from '../../container/records.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { tensorsOf } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Matches } from '../base/match.js';
import type { Treatment } from '../pieces/treatment.js';
import type { Analysis, Budget, Weight, WeightCandidate } from './analysis.js';
import type { Constraints } from './constraints.js';
import { chooseCopies, mayBeCopied } from './copies.js';
import { keptBy } from './keep.js';
import { FEWEST_VALUES, hasWeightType, KEPT, reasonsInHeaders, whyNoFloats } from './reasons.js';
import { withScalings } from './scale-weights.js';
import type { Statistics, WeightStatistics } from './statistics.js';
import { survey } from './survey.js';
import { offsetsOf, SOME_GRID, treatmentOf } from './treatments.js';
import type { Twin } from './twins.js';
import { findTwins } from './twins.js';
import { surveyed } from './weights.js';

export interface Brief {
  /** Only to know what must be measured. */
  budget: Budget;
  keep: string[];
  frameBytes: number;
  /** Plans without `shaped` use no per-row step. */
  isEven?: boolean;
  constraintsOf(family: readonly ModelTensor[]): Constraints;
  statistics?: Statistics;
  ranges?: Analysis['ranges'];
  matches?: Matches;
}

// Below this, exact coding wins only where values repeat, which the survey sees for itself.
const BITS_NEAR_EXACT = 7;
// Rough sizes. A budget's second pass makes up for them.
const [CATALOG_BYTES_PER_TENSOR, BYTES_PER_FILE] = [20, 200];

const couldBeWeight = ({ entry }: ModelTensor) => hasWeightType(entry) && !entry.storage?.encoding;
const isLarge = ({ entry }: ModelTensor) => sizeOfShape(entry.shape) >= FEWEST_VALUES;

function familiesOf(tensors: ModelTensor[], twins: Twin[][]): ModelTensor[][] {
  const families = new Map(
    twins.map((family) => [family[0].tensor, family.map(({ tensor }) => tensor)]),
  );
  const later = new Set([...families.values()].flatMap((family) => family.slice(1)));
  return tensors
    .filter((tensor) => !later.has(tensor))
    .map((first) => families.get(first) ?? [first]);
}

/** What the headers and the twins tell, before any look at the values. */
async function candidatesIn(
  files: ModelFile[],
  tensors: ModelTensor[],
  brief: Brief,
  released: ReadonlySet<ModelTensor>,
  { signal }: Execution,
) {
  const kept = keptBy(brief.keep, files, tensors);
  const reasons = reasonsInHeaders(files, tensors, released);
  const eligible = new Set(tensors.filter((tensor) => isLarge(tensor) && couldBeWeight(tensor)));
  const twins = await findTwins(
    tensors.filter((tensor) => eligible.has(tensor) || mayBeCopied(tensor)),
    signal,
  );
  const copies = chooseCopies(files, twins);
  const transposes = new Set(
    twins.flat().flatMap(({ tensor, isTransposed }) => (isTransposed ? tensor : [])),
  );

  const candidates: WeightCandidate[] = [];
  for (const family of familiesOf([...eligible], twins)) {
    const isKept = family.some((tensor) => kept.has(tensor));
    const spared = family.find((tensor) => reasons.has(tensor));
    // Under `bits`, the others must get the steps that they would get if nothing were kept.
    if (spared || (isKept && brief.budget.bits === undefined)) {
      const reason = spared ? `its twin ${spared.name} does` : KEPT;
      for (const tensor of family) reasons.set(tensor, reasons.get(tensor) ?? reason);
      continue;
    }
    const stored = family.filter(({ regions }) => !copies.of.has(regions[0].region));
    candidates.push({
      tensors: family,
      transposes,
      count: stored.length * sizeOfShape(family[0].entry.shape),
      isKept,
      isReleased: family.some((tensor) => released.has(tensor)),
      breaks: family.flatMap(({ regions }) => regions.flatMap(({ region }) => region.start || [])),
      isEven: brief.isEven ?? false,
      constraints: brief.constraintsOf(family),
    });
  }
  return { candidates, copies, reasons, kept };
}

function treatmentsForSurvey(candidate: WeightCandidate): [Region, Treatment][] {
  const { tensors, transposes, constraints } = candidate;
  return tensors.flatMap((tensor) => {
    const inPlace = treatmentOf(candidate, tensor);
    const isSubject = transposes.has(tensor) === Boolean(candidate.isTurned);
    const usage = {
      ...inPlace.usage,
      grid: SOME_GRID,
      offsets: isSubject ? offsetsOf(candidate) : undefined,
    };
    const treatment = constraints.codeRanges ? { ...inPlace, usage } : inPlace;
    return tensor.regions.map(({ region }): [Region, Treatment] => [region, treatment]);
  });
}

/** The tensors that may be quantized, with their scaling. It is all that a probe needs. */
export async function candidatesOf(
  files: ModelFile[],
  tensors: ModelTensor[],
  statistics: ReadonlyMap<ModelTensor, WeightStatistics>,
  brief: Brief,
  work: Execution,
) {
  if (!tensors.some(couldBeWeight))
    throw unsupported(
      `this model can't be compressed lossily, as ${whyNoFloats(tensors)}; or leave out the budget, to compress it exactly`,
    );
  const { frameBytes, matches = new Map() } = brief;
  const released = new Set(tensors.filter((tensor) => statistics.get(tensor)?.mayQuantize));
  const { candidates, ...rest } = await candidatesIn(files, tensors, brief, released, work);
  const knowledge = { statistics, matches, tensors, frameBytes };
  return { ...rest, candidates: await withScalings(candidates, knowledge, work) };
}

export async function analyse(
  files: ModelFile[],
  brief: Brief,
  work: Execution,
  advance?: (bytes: number) => void,
): Promise<Analysis> {
  const {
    budget: { bits, targetBytes },
    frameBytes,
  } = brief;
  const tensors = tensorsOf(files);
  const statistics = (await brief.statistics?.of(tensors)) ?? new Map();
  const { candidates, copies, reasons, kept } = await candidatesOf(
    files,
    tensors,
    statistics,
    brief,
    work,
  );

  const meanBits = bits ?? (8 * (targetBytes ?? 0)) / sum(candidates, ({ count }) => count);
  const treatments = new Map(candidates.flatMap(treatmentsForSurvey));
  const measures = { exact: meanBits >= BITS_NEAR_EXACT, rest: targetBytes !== undefined };
  const found = await survey(files, { frameBytes, copies, treatments }, measures, work, advance);

  const weights: Weight[] = [];
  let restBytes =
    found.restBytes +
    HEAD_BYTES * found.frames +
    CATALOG_BYTES_PER_TENSOR * tensors.length +
    BYTES_PER_FILE * files.length;
  for (const candidate of candidates) {
    const { weight, reason } = surveyed(candidate, found);
    if (!reason) {
      weights.push(weight);
      continue;
    }
    restBytes += weight.exactBytes;
    for (const tensor of weight.tensors) reasons.set(tensor, reason);
  }
  const explained = new Map([...reasons].filter(([tensor]) => isLarge(tensor)));
  return {
    files,
    tensors,
    weights,
    copies,
    frameBytes,
    reasons: explained,
    kept,
    ranges: brief.ranges ?? new Map(),
    restBytes,
  };
}
