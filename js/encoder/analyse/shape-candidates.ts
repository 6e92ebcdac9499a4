// Gives a shaping to each candidate that has statistics or must become bare codes, and lets those
// off that can't.

import { groupBy } from '../../base/collections.js';
import type { Work } from '../../base/options.js';
import { factorsOf } from '../../engine/lines.js';
import { errorInBytes } from '../../engine/statistics.js';
import { readTensor } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { floatsOf } from '../../tensor/tensor.js';
import type { Earlier, Matches } from '../base/match.js';
import type { Candidate } from './analysis.js';
import { asFloat } from './constraints.js';
import { FeedbackChooser } from './feedback.js';
import { lineSizesOf } from './line-sizes.js';
import { isFloat } from './reasons.js';
import type { Shaping } from './shaping.js';
import { matrixViewOf, onEarlierGrid, shapingOf } from './shaping.js';
import type { WeightStatistics } from './statistics.js';
import { subjectOf } from './treatments.js';

export interface Knowledge {
  statistics: ReadonlyMap<ModelTensor, WeightStatistics>;
  matches: Matches;
  /** All of the model's. */
  tensors: readonly ModelTensor[];
  frameBytes: number;
}

// Squared, over the layer's signal: 6%. A lower limit keeps more layers float, at four times the memory.
const LARGEST_ACTIVATION_ERROR = 4e-3;

/** A twin's statistics fill the gaps in the first one's. Inputs and outputs are the same for both. */
function statisticsOfFamily(
  { tensors: [first, ...twins], transposes }: Candidate,
  all: ReadonlyMap<ModelTensor, WeightStatistics>,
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

function whyNotBare(
  { constraints }: Candidate,
  { inputShifts, inputSizes }: Shaping,
  { heldOut }: WeightStatistics,
): string | undefined {
  if (!constraints.roundsInputs || !heldOut?.length) return undefined;
  const error = errorInBytes(heldOut, factorsOf(inputShifts), inputSizes);
  return error > LARGEST_ACTIVATION_ERROR ? "its layer's inputs do not fit in 8 bits" : undefined;
}

/** Codes that were rounded with other knowledge are neither kept nor followed. */
function earlierOf(
  { tensors: [first], breaks, shaping }: Candidate,
  matches: Matches,
): Earlier | undefined {
  const earlier = breaks.length === 0 ? matches.get(first.regions[0].region) : undefined;
  const { snrDb, calibrated = false } = earlier?.outcome ?? {};
  return snrDb !== undefined && calibrated === (shaping?.isCalibrated ?? false)
    ? earlier
    : undefined;
}

export async function shaped(
  candidates: Candidate[],
  { statistics, matches, tensors, frameBytes }: Knowledge,
  work: Work,
): Promise<Candidate[]> {
  const chooser = new FeedbackChooser();

  const vectors = groupBy(
    tensors.filter(({ entry }) => isFloat(entry) && entry.shape.length === 1),
    ({ entry }) => entry.name,
  );

  /** Without samples, only the norm before a layer tells of outliers among its inputs. */
  async function gainsOf({ tensors: [{ entry, name }], constraints }: Candidate) {
    if (!constraints.roundsInputs || entry.inputGain === undefined) return undefined;
    const namesakes = vectors.get(entry.inputGain) ?? [];
    const path = name.slice(0, -entry.name.length);
    const gain = namesakes.find((vector) => vector.name.startsWith(path)) ?? namesakes[0];
    return gain && floatsOf(await readTensor(gain));
  }

  async function withShaping(candidate: Candidate): Promise<Candidate> {
    const known = statisticsOfFamily(candidate, statistics);
    if (!known && !candidate.constraints.codeRanges) return candidate;
    const hasFewLevels = candidate.constraints.block !== undefined;
    const isTurned =
      hasFewLevels && matrixViewOf(candidate.tensors[0], known ?? {}).usage.outputsAreColumns;
    const first = subjectOf({ ...candidate, isTurned });
    const measured = isTurned && known?.outputAxis ? { ...known, outputAxis: 0 } : (known ?? {});
    const view = matrixViewOf(first, measured);
    // An outlier should not coarsen its output. But an input's factor should make room for one, and
    // feedback makes up for what that costs.
    const clips = !view.usage.outputsAreColumns && !measured.covariance;
    const its = await lineSizesOf(first, view, clips, work);
    const gains = measured.covariance ? undefined : await gainsOf(candidate);
    const shaping = await shapingOf(first, its, measured, chooser, { gains, hasFewLevels });
    if (!candidate.constraints.codeRanges) return { ...candidate, shaping };
    if (view.columns < (candidate.constraints.block ?? 0))
      return { ...candidate, constraints: asFloat('its inputs do not fill one block') };
    const rowBytes = first.regions[0].region.length / its.rowSizes.length;
    const reason =
      rowBytes > frameBytes
        ? 'its rows are longer than a frame'
        : shaping
          ? whyNotBare(candidate, shaping, measured)
          : 'it is all zeros';
    if (!reason) return { ...candidate, shaping, isTurned };
    return {
      ...candidate,
      constraints: asFloat(reason),
      shaping: known && shaping,
      isTurned: known && shaping && isTurned,
    };
  }

  async function withEarlier(candidate: Candidate): Promise<Candidate> {
    const { shaping, constraints } = candidate;
    const earlier = earlierOf(candidate, matches);
    if (!earlier?.scales || !shaping || !constraints.codeRanges) return { ...candidate, earlier };
    const onGrid = onEarlierGrid(shaping, await earlier.scales(), earlier.outcome.step ?? 1);
    return { ...candidate, earlier, shaping: onGrid };
  }

  const all: Candidate[] = [];
  for (const candidate of candidates) all.push(await withEarlier(await withShaping(candidate)));
  return all;
}
