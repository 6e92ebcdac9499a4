// A step for each row and column of a whole tensor. Without statistics, each piece finds its own.
import type { Usage } from '../../engine/elements.js';
import {
  errorInBytes,
  type LineSizes,
  measureLines,
  shiftsForSizes,
} from '../../engine/statistics.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { readPieces } from '../cut.js';
import { matrixOf } from '../matrix.js';
import { factorOf, factorsOf, harmOf, meanOf, shiftsForCosts } from '../octaves.js';
import { emphasisOf } from './emphasis.js';
import type { FeedbackChooser } from './feedback.js';
import type { WeightStatistics } from './statistics.js';

export interface Shaping {
  /** Of the first of its twins. */
  columns: number;
  outputsAreColumns: boolean;
  inputShifts: Int8Array;
  outputShifts: Int8Array;
  /** Of the weights over their factors. */
  spread: number;
  shares?(): Promise<Float32Array>;
  /** How much coarser its step may be than without statistics, for the same error. */
  gain: number;
  /** The mean squared error at one of the layer's outputs, for each input and for a step of 1. */
  noise: number;
  /** The same at the model's outputs, where that was measured. */
  harm?: number;
  isCalibrated: boolean;
  columnMeans: Float32Array;
  /** The size of each output's weights. */
  outputSizes: Float32Array;
  /** Where there are inputs to tell: the layer's squared relative error if they are rounded to 8 bits. */
  errorInBytes?: number;
}

const DEVIATIONS_PER_MEAN_SIZE = 1.2533;
// What is left to the guess from no data: other text has other words, and other pictures wake other channels.
const GUESSED_SHARE = 0.5;
// A piece of longer rows has too few of them to pay for a step for each column.
const LONGEST_SHAPED_ROW = 8192;

export async function lineSizesOf(
  tensor: ModelTensor,
  columns: number,
  usage: Usage,
): Promise<LineSizes> {
  const rows = sizeOfShape(tensor.entry.shape) / columns;
  const sizes = {
    rowSizes: new Float32Array(rows),
    rowPeaks: new Float32Array(rows),
    columnSizes: new Float32Array(columns),
    columnPeaks: new Float32Array(columns),
    columnSums: new Float32Array(columns),
  };
  const rowBytes = tensor.regions.reduce((total, { region }) => total + region.length, 0) / rows;
  for await (const { piece, start, bytes } of readPieces(tensor, { columns, usage, breaks: [] }))
    if (piece.columns) measureLines(bytes, piece, piece.usage ?? usage, start / rowBytes, sizes);
  return sizes;
}

function withMeanOne(values: Float32Array): Float32Array {
  const mean = meanOf(values);
  return values.map((value) => (mean > 0 ? value / mean : 1));
}

/** How much each output matters, with a mean of 1. Undefined where nothing was measured. */
function costsOfOutputs(
  { sensitivity, lookups, count = Infinity }: WeightStatistics,
  blindShifts: Int8Array,
) {
  const measures = [sensitivity, lookups].flatMap((values) =>
    values?.length === blindShifts.length ? withMeanOne(values) : [],
  );
  if (measures.length === 0) return undefined;
  const guessed = Math.min(1, GUESSED_SHARE + 8 / (1 + count));
  const guesses = withMeanOne(factorsOf(blindShifts).map((factor) => 1 / (factor * factor)));
  return guesses.map(
    (guess, i) =>
      guessed * guess + ((1 - guessed) * (measures[0][i] + measures[measures.length - 1][i])) / 2,
  );
}

const sizeOver = (sizes: Float32Array, shifts: Int8Array) =>
  meanOf(sizes.map((size, i) => size / factorOf(shifts[i])));

/** Undefined for a tensor that has no sizes to go by. */
export async function shapingOf(
  tensor: ModelTensor,
  statistics: WeightStatistics,
  chooser: FeedbackChooser,
): Promise<Shaping | undefined> {
  const { entry } = tensor;
  const { outputAxis, sensitivity, heldOut } = statistics;
  const usual = matrixOf(entry);
  const outputsAreColumns =
    outputAxis === undefined ? usual.usage.outputsAreColumns : outputAxis > 0;
  const columns =
    outputAxis === undefined
      ? usual.columns
      : outputAxis > 0
        ? entry.shape[outputAxis]
        : sizeOfShape(entry.shape.slice(1));
  const { rowSizes, columnSizes, columnSums } = await lineSizesOf(tensor, columns, {
    outputsAreColumns,
    taps: 0,
  });
  if (!(meanOf(rowSizes) > 0 && meanOf(rowSizes) < Infinity)) return undefined;
  const inColumns = withMeanOne(columnSizes);
  const [inputSizes, outputSizes] = outputsAreColumns
    ? [rowSizes, inColumns]
    : [inColumns, rowSizes];

  const { rowShifts, columnShifts } = emphasisOf(entry);
  const emphasis = outputsAreColumns ? columnShifts : rowShifts;
  const isWide = outputsAreColumns && columns > LONGEST_SHAPED_ROW;
  const blindInputs = shiftsForSizes(inputSizes, outputSizes.length, false);
  const blindOutputs = shiftsForSizes(outputSizes, isWide ? 0 : inputSizes.length, true).map(
    (shift, i) => shift + (emphasis?.[i] ?? 0),
  );
  const inputs = await chooser.choose(statistics, blindInputs, usual.usage.taps > 1);
  const measured = isWide ? undefined : costsOfOutputs(statistics, blindOutputs);
  const outputShifts = measured ? shiftsForCosts(measured) : blindOutputs;
  const outputCosts = measured ?? outputSizes.map(() => 1);

  const spreadWith = (ofInputs: Int8Array, ofOutputs: Int8Array) =>
    DEVIATIONS_PER_MEAN_SIZE * sizeOver(inputSizes, ofInputs) * sizeOver(outputSizes, ofOutputs);
  const [spread, blindSpread] = [
    spreadWith(inputs.shifts, outputShifts),
    spreadWith(blindInputs, blindOutputs),
  ];
  const noise = (spread * spread * inputs.harm * harmOf(outputCosts, outputShifts)) / 12;
  const blindNoise =
    (blindSpread * blindSpread * inputs.blindHarm * harmOf(outputCosts, blindOutputs)) / 12;
  return {
    columns,
    outputsAreColumns,
    inputShifts: inputs.shifts,
    outputShifts,
    spread,
    shares: inputs.shares,
    gain: Math.sqrt(blindNoise / noise),
    noise,
    harm: sensitivity && noise * meanOf(sensitivity),
    isCalibrated: (outputAxis ?? sensitivity) !== undefined,
    columnMeans: columnSums.map((total) => total / rowSizes.length),
    outputSizes,
    errorInBytes: heldOut?.length
      ? errorInBytes(heldOut, factorsOf(inputs.shifts), inputSizes)
      : undefined,
  };
}
