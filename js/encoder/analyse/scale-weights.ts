// Computes row and column scales, for each weight that has statistics or is to become integers. One
// that its target can't represent stays float.

import { groupBy } from '../../base/collections.js';
import type { Execution } from '../../base/options.js';
import { factorsOf } from '../../engine/lines.js';
import { errorInBytes } from '../../engine/statistics.js';
import { readTensor } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { floatsOf } from '../../tensor/tensor.js';
import type { Earlier, Matches } from '../base/match.js';
import type { WeightCandidate } from './analysis.js';
import { asFloat, type Constraints } from './constraints.js';
import { lineSizesOf } from './line-sizes.js';
import { isFloat } from './reasons.js';
import type { Scaling } from './scaling.js';
import { matrixViewOf, onEarlierGrid, Scaler } from './scaling.js';
import type { WeightStatistics } from './statistics.js';
import { subjectOf } from './treatments.js';
import { largestCodeOf } from './weights.js';

interface ModelContext {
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
  { tensors: [first, ...twins], transposes }: WeightCandidate,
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

/** Undefined where it can become integers. `subject` is the matrix that `scaling` is of. */
function whyNoIntegers(
  { block = 0, roundsInputs }: Constraints,
  subject: ModelTensor,
  scaling: Scaling | undefined,
  { heldOut }: WeightStatistics,
  frameBytes: number,
): string | undefined {
  if (!scaling) return 'it is all zeros';
  const { view, inputShifts, inputSizes } = scaling;
  if (view.columns < block) return 'its inputs do not fill one block';
  const rows = sizeOfShape(subject.entry.shape) / view.columns;
  if (subject.regions[0].region.length / rows > frameBytes)
    return 'its rows are longer than a frame';
  if (!roundsInputs || !heldOut?.length) return undefined;
  const error = errorInBytes(heldOut, factorsOf(inputShifts), inputSizes);
  return error > LARGEST_ACTIVATION_ERROR ? "its layer's inputs do not fit in 8 bits" : undefined;
}

/** Codes that were rounded with other knowledge are neither kept nor followed. */
function earlierOf(
  { tensors: [first], breaks, scaling }: WeightCandidate,
  matches: Matches,
): Earlier | undefined {
  const earlier = breaks.length === 0 ? matches.get(first.regions[0].region) : undefined;
  const { snrDb, calibrated = false } = earlier?.outcome ?? {};
  return snrDb !== undefined && calibrated === (scaling?.isCalibrated ?? false)
    ? earlier
    : undefined;
}

/** A weight that is to become integers takes the proportions of the base's. */
async function withEarlier(candidate: WeightCandidate, matches: Matches): Promise<WeightCandidate> {
  const { scaling, constraints } = candidate;
  const earlier = earlierOf(candidate, matches);
  if (!earlier?.scales || !scaling || !constraints.codeRanges) return { ...candidate, earlier };
  const onGrid = onEarlierGrid(scaling, await earlier.scales(), earlier.outcome.step ?? 1);
  return { ...candidate, earlier, scaling: onGrid };
}

/** Without samples, only the gains of the norm before a layer tell of outliers among its inputs. */
async function gainsBefore(
  { tensors: [{ entry, name }], constraints }: WeightCandidate,
  vectors: Map<string, ModelTensor[]>,
) {
  if (!constraints.roundsInputs || entry.inputGain === undefined) return undefined;
  const namesakes = vectors.get(entry.inputGain) ?? [];
  const path = name.slice(0, -entry.name.length);
  const gain = namesakes.find((vector) => vector.name.startsWith(path)) ?? namesakes[0];
  return gain && floatsOf(await readTensor(gain));
}

export async function withScalings(
  candidates: WeightCandidate[],
  { statistics, matches, tensors, frameBytes }: ModelContext,
  work: Execution,
): Promise<WeightCandidate[]> {
  const scaler = new Scaler();
  const vectors = groupBy(
    tensors.filter(({ entry }) => isFloat(entry) && entry.shape.length === 1),
    ({ entry }) => entry.name,
  );

  async function withScaling(candidate: WeightCandidate): Promise<WeightCandidate> {
    const {
      constraints,
      tensors: [first],
    } = candidate;
    const known = statisticsOfFamily(candidate, statistics);
    if (!known && !constraints.codeRanges) return candidate;
    // Blocks run along a row, so they need the outputs as the rows.
    const hasFewLevels = constraints.block !== undefined;
    const isTurned = hasFewLevels && matrixViewOf(first, known ?? {}).usage.outputsAreColumns;
    const subject = subjectOf({ ...candidate, isTurned });
    const measured = isTurned && known?.outputAxis ? { ...known, outputAxis: 0 } : (known ?? {});

    const view = matrixViewOf(subject, measured);
    // An outlier should not coarsen its output. But an input's factor should make room for one, and
    // feedback makes up for what that costs.
    const clipsOutliers = !view.usage.outputsAreColumns && !measured.covariance;
    const sizes = await lineSizesOf(subject, view, clipsOutliers, work);
    const gains = measured.covariance ? undefined : await gainsBefore(candidate, vectors);
    // Only int8 products need room for outliers. Other layers fall back to floats: see `exceedsRange`.
    const largestCode = constraints.roundsInputs ? largestCodeOf(candidate) : 0;
    const limits = { gains, hasFewLevels, largestCode };
    const scaling = await scaler.scalingOf(subject, sizes, measured, limits);

    const reason =
      constraints.codeRanges && whyNoIntegers(constraints, subject, scaling, measured, frameBytes);
    if (!reason) return { ...candidate, scaling, isTurned };
    // As floats, it needs a scaling only to use its statistics.
    const asFloats = { ...candidate, constraints: asFloat(reason) };
    return known && scaling ? { ...asFloats, scaling, isTurned } : asFloats;
  }

  const scaled: WeightCandidate[] = [];
  for (const candidate of candidates)
    scaled.push(await withEarlier(await withScaling(candidate), matches));
  return scaled;
}
