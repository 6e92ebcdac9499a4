// A step for each row and column of a whole tensor. Without statistics, each piece finds its own.

import { sum } from '../../base/bytes.js';
import type { LineSizes } from '../../engine/lines.js';
import {
  boundedByGains,
  factorsOf,
  fitTensor,
  followedShifts,
  fromOctaves,
  harmOf,
  meanOctavesOf,
  meanOf,
  meanOverFactors,
  scaledBy,
  shiftsForCosts,
  shiftsOfScales,
  sumsOf,
} from '../../engine/lines.js';
import type { Scales } from '../../model/scales.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { MatrixView } from '../pieces/matrix.js';
import { matrixOf } from '../pieces/matrix.js';
import { emphasisOf } from './emphasis.js';
import type { FeedbackChooser } from './feedback.js';
import type { WeightStatistics } from './statistics.js';

export interface Shaping {
  /** Of the first of its twins, or of its transpose where the candidate is turned. */
  view: MatrixView;
  inputShifts: Int8Array;
  outputShifts: Int8Array;
  /** Of the weights over their factors. */
  spread: number;
  couplings?(): Promise<Float32Array>;
  order?: Int32Array;
  /** How much coarser its step may be than without statistics, for the same error. */
  gain: number;
  /** The mean squared error at one of the layer's outputs, for each input and for a step of 1. */
  noise: number;
  /** The same at the model's outputs, where that was measured. */
  harm?: number;
  isCalibrated: boolean;
  columnMeans: Float32Array;
  /** The size of the weights that each input meets, and that each output has. */
  inputSizes: Float32Array;
  outputSizes: Float32Array;
}

// For normal values.
const DEVIATIONS_PER_MEAN_SIZE = 1.2533;
// What is left to the guess from no data: other text has other words, and other pictures wake other channels.
const GUESSED_SHARE = 0.5;
// In a table that also scores the words, the errors of a rare one can make it the answer.
const GUESSED_SHARE_OF_TIED = 0.85;
// So few rows of inputs tell less than the guess does.
const ROWS_WORTH_NOTHING = 8;
// A piece of longer rows has too few of them to pay for a step for each column.
const LONGEST_SHAPED_ROW = 8192;

const withMeanOne = (values: Float32Array) =>
  meanOf(values) > 0 ? scaledBy(values, 1 / meanOf(values)) : values.map(() => 1);

/** How much each output matters, with a mean of 1. Undefined where nothing was measured. */
function costsOfOutputs(
  { sensitivity, lookups, covariance, count = Infinity }: WeightStatistics,
  blindShifts: Int8Array,
) {
  const measures = [sensitivity, lookups].flatMap((values) =>
    values?.length === blindShifts.length ? withMeanOne(values) : [],
  );
  if (measures.length === 0) return undefined;
  const leastGuessed = lookups && covariance ? GUESSED_SHARE_OF_TIED : GUESSED_SHARE;
  const guessed = Math.min(1, leastGuessed + ROWS_WORTH_NOTHING / (1 + count));
  const guesses = withMeanOne(factorsOf(blindShifts).map((factor) => 1 / (factor * factor)));
  return measures.reduce(
    (costs, measure) => sumsOf(costs, scaledBy(measure, (1 - guessed) / measures.length)),
    scaledBy(guesses, guessed),
  );
}

/** Statistics know the axis of the outputs better than a shape does. */
export function matrixViewOf({ entry }: ModelTensor, { outputAxis }: WeightStatistics): MatrixView {
  const usual = matrixOf(entry);
  if (outputAxis === undefined) return usual;
  const outputsAreColumns = outputAxis > 0;
  return {
    columns: outputsAreColumns ? entry.shape[outputAxis] : sizeOfShape(entry.shape.slice(1)),
    matrices: 1,
    usage: { ...usual.usage, outputsAreColumns, taps: outputsAreColumns ? 0 : usual.usage.taps },
  };
}

const isWide = ({ columns, usage }: MatrixView) =>
  usage.outputsAreColumns && columns > LONGEST_SHAPED_ROW;

/** What the weights alone suggest. */
function blindShiftsOf({ entry }: ModelTensor, view: MatrixView, sizes: LineSizes) {
  const { outputsAreColumns } = view.usage;
  const { rows, columns } = fitTensor(sizes, view.matrices, view.usage);
  const { rowShifts, columnShifts } = emphasisOf(entry);
  const [inputs, outputs, emphasis] = outputsAreColumns
    ? [rows, isWide(view) ? columns.fill(0) : columns, columnShifts]
    : [columns, rows, rowShifts];
  return { inputs, outputs: outputs.map((shift, i) => shift + (emphasis?.[i] ?? 0)) };
}

/** Undefined for a tensor that has no sizes to go by. `gains` are those of a norm before inputs that get rounded. */
export async function shapingOf(
  tensor: ModelTensor,
  sizes: LineSizes,
  statistics: WeightStatistics,
  chooser: FeedbackChooser,
  { gains, hasFewLevels }: { gains?: Float32Array; hasFewLevels: boolean },
): Promise<Shaping | undefined> {
  const { outputAxis, sensitivity } = statistics;
  const { rowSizes, columnSizes, columnSums } = sizes;
  if (!(meanOf(rowSizes) > 0 && meanOf(rowSizes) < Infinity)) return undefined;
  const view = matrixViewOf(tensor, statistics);
  const [inputSizes, outputSizes] = view.usage.outputsAreColumns
    ? [rowSizes, withMeanOne(columnSizes)]
    : [withMeanOne(columnSizes), rowSizes];

  const blind = blindShiftsOf(tensor, view, sizes);
  if (gains?.length === blind.inputs.length) blind.inputs = boundedByGains(blind.inputs, gains);
  const inputs = await chooser.choose(statistics, blind.inputs, {
    isKernel: view.usage.taps > 1,
    hasFewLevels,
  });
  const measured = isWide(view) ? undefined : costsOfOutputs(statistics, blind.outputs);
  const outputShifts = measured ? shiftsForCosts(measured) : blind.outputs;
  const outputCosts = measured ?? outputSizes.map(() => 1);

  function withShifts(ofInputs: Int8Array, inputHarm: number, ofOutputs: Int8Array) {
    const spread =
      DEVIATIONS_PER_MEAN_SIZE *
      meanOverFactors(inputSizes, ofInputs) *
      meanOverFactors(outputSizes, ofOutputs);
    return { spread, noise: (spread * spread * inputHarm * harmOf(outputCosts, ofOutputs)) / 12 };
  }
  const { spread, noise } = withShifts(inputs.shifts, inputs.harm, outputShifts);
  return {
    view,
    inputShifts: inputs.shifts,
    outputShifts,
    spread,
    couplings: inputs.couplings,
    order: inputs.order,
    gain: Math.sqrt(withShifts(blind.inputs, inputs.blindHarm, blind.outputs).noise / noise),
    noise,
    harm: sensitivity && noise * meanOf(sensitivity),
    isCalibrated: (outputAxis ?? sensitivity) !== undefined,
    columnMeans: scaledBy(columnSums, view.matrices / rowSizes.length),
    inputSizes,
    outputSizes,
  };
}

/**
 * The same steps on average, in the proportions of a base's bare codes, so that the new lie near the old.
 * A step that an outlier forced is not taken over: `fitRange` must see it, to keep off the trellis.
 */
export function onEarlierGrid(shaping: Shaping, scales: Scales, unit: number): Shaping {
  const { rowScales, columnScales, offsets = shaping.columnMeans } = scales;
  const [ofInputs, ofOutputs] = shaping.view.usage.outputsAreColumns
    ? [rowScales, columnScales]
    : [columnScales, rowScales];
  if (
    ofInputs.length !== shaping.inputShifts.length ||
    ofOutputs.length !== shaping.outputShifts.length
  )
    return shaping;
  const [inputShifts, outputShifts] = [
    followedShifts(shiftsOfScales(ofInputs, 1), shaping.inputShifts),
    followedShifts(shiftsOfScales(ofOutputs, unit), shaping.outputShifts),
  ];
  const octaves =
    sum([shaping.inputShifts, shaping.outputShifts], meanOctavesOf) -
    sum([inputShifts, outputShifts], meanOctavesOf);
  return {
    ...shaping,
    inputShifts,
    outputShifts,
    spread: shaping.spread * fromOctaves(octaves),
    columnMeans: offsets,
  };
}
