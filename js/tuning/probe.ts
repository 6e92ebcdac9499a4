// Measures each weight's effect on a model's outputs: it is quantized alone, and the model is run.

import { sum } from '../base/bytes.js';
import type { Files } from '../base/options.js';
import type { Analysis, Weight } from '../encoder/analyse/analysis.js';
import type { Shaping } from '../encoder/analyse/shaping.js';
import type { WeightStatistics } from '../encoder/analyse/statistics.js';
import { treatmentOf } from '../encoder/analyse/treatments.js';
import { readPieces } from '../encoder/pieces/pieces.js';
import { stepsAtBits } from '../encoder/plan/budget.js';
import { restoredFrame } from '../encoder/quantize/restore.js';
import { factorsOf, harmOf, meanOf, quantileOf } from '../engine/lines.js';
import { differenceOf } from '../engine/values.js';
import { readStored } from '../model/read-tensor.js';
import type { ModelTensor } from '../model/tensors.js';
import { softmax } from '../nn/layers.js';
import { sameShape, sizeOfShape } from '../tensor/shape.js';
import { type ForeignTensor, floatsOf, Tensor } from '../tensor/tensor.js';
import { type RuntimeOptions, type Values, withSession } from './runtime.js';
import { groupsOf } from './sensitivity.js';

// Probes stay where the error still grows with the square of the step.
const PROBE_BITS = 5;
const COARSEST_PROBE = 0.25;
// Among fewer classes, one doubtful sample would outweigh all others.
const FEWEST_CLASSES = 32;
// The larger half of a layer's outputs is probed apart if it is this much larger than the rest.
const UNEVEN_OUTPUTS = 1.5;
// A probe draws the errors only once, so of two halves, neither is believed to be this much more than the other.
const WIDEST_RATIO = 16;

/** The distance between the roots of probabilities follows their KL divergence, which logits' does not. */
function comparable(name: string, output: ForeignTensor): Tensor {
  const tensor = Tensor.from(output, 'float32');
  const classes = tensor.shape.at(-1) ?? 0;
  if (classes < FEWEST_CLASSES) return tensor;
  const values = floatsOf(/logit/i.test(name) ? softmax(tensor) : tensor);
  const firstRow = values.subarray(0, classes);
  const areOdds =
    firstRow.every((value) => value >= 0) && Math.abs(classes * meanOf(firstRow) - 1) < 0.01;
  return areOdds
    ? new Tensor(
        'float32',
        values.map((value) => Math.sqrt(Math.abs(value))),
        tensor.shape,
      )
    : tensor;
}

/** A cache is no result: its errors show in the others. */
function resultsOf(outputs: Values): Tensor[] {
  const floats = Object.entries(outputs).filter(([, { type }]) => type.includes('float'));
  const results = floats.filter(([name]) => !name.startsWith('present'));
  return (results.length > 0 ? results : floats).map(([name, output]) => comparable(name, output));
}

/** The mean squared relative error of the outputs, or undefined if a length changed. */
function errorOf(expected: Tensor[][], actual: Tensor[][]): number | undefined {
  if (
    expected.some((outputs, run) =>
      outputs.some(({ shape }, i) => !sameShape(shape, actual[run][i].shape)),
    )
  )
    return undefined;
  return sum(expected[0].keys(), (i) => {
    const differences = expected.map((outputs, run) => differenceOf(outputs[i], actual[run][i]));
    const noise = sum(differences, (one) => one.noise);
    return noise && noise / sum(differences, ({ signal }) => signal);
  });
}

/** One weight's share in a probe: the outputs that are quantized, and what that does to the layer. */
interface Trial {
  outputs: boolean[];
  layerError: number;
}

function trialsOf(
  shaping: Shaping,
  step: number,
  known: WeightStatistics[],
  isAlone: boolean,
): Trial[] {
  const lookups = known.find((twin) => twin.lookups)?.lookups;
  const isLayer = known.some(({ covariance }) => covariance);
  const mayHalve = isAlone && isLayer && !lookups;
  const { outputSizes, outputShifts, noise, inputShifts } = shaping;
  const middle = quantileOf(outputSizes, 0.5);
  const isLarge = Array.from(outputSizes, (size) => size >= middle);
  const sizeOf = (wanted: boolean) => meanOf(outputSizes.filter((_, i) => isLarge[i] === wanted));
  const halves =
    mayHalve && sizeOf(true) > UNEVEN_OUTPUTS * sizeOf(false)
      ? [isLarge, isLarge.map((large) => !large)]
      : [isLarge.map(() => true)];
  const squares = factorsOf(outputShifts).map((factor) => factor * factor);
  // A table's rows count as often as they are looked up.
  const use =
    lookups && !isLayer ? harmOf(lookups, outputShifts) / meanOf(lookups) / meanOf(squares) : 1;
  const whole = use * noise * step * step * inputShifts.length * outputShifts.length;
  return halves.map((outputs) => ({
    outputs,
    layerError:
      (whole * sum(squares.keys(), (i) => (outputs[i] ? squares[i] : 0))) /
      sum(squares, (square) => square),
  }));
}

/** Within each half, an output's harm is the same at the step that its size suggests. */
function sensitivityFrom(
  { outputShifts }: Shaping,
  measured: { outputs: boolean[]; perError: number }[],
): Float32Array {
  if (measured.length === 1) return Float32Array.of(measured[0].perError);
  const squares = factorsOf(outputShifts).map((factor) => factor * factor);
  const harms = measured.map(
    ({ outputs, perError }) => perError * meanOf(squares.filter((_, i) => outputs[i])),
  );
  const least = Math.max(...harms) / WIDEST_RATIO;
  return squares.map(
    (square, i) => Math.max(least, harms[measured[0].outputs[i] ? 0 : 1]) / square,
  );
}

async function quantizedBytes(weight: Weight, tensor: ModelTensor, step: number) {
  const treatment = treatmentOf(weight, tensor, step);
  const bytes = await readStored(tensor);
  for await (const { piece, bytes: exact } of readPieces(tensor, treatment))
    bytes.set(restoredFrame(exact, [piece]), piece.start);
  return {
    bytes,
    columns: treatment.columns,
    outputsAreColumns: treatment.usage.outputsAreColumns,
  };
}

function copyOutputs(
  { bytes, columns, outputsAreColumns }: Awaited<ReturnType<typeof quantizedBytes>>,
  outputs: boolean[],
  width: number,
  to: Uint8Array,
): void {
  if (outputs.every(Boolean)) {
    to.set(bytes);
    return;
  }
  const run = outputsAreColumns ? width : columns * width;
  for (let at = 0, i = 0; at < bytes.length; at += run, i++)
    if (outputs[i % outputs.length]) for (let k = at; k < at + run; k++) to[k] = bytes[k];
}

export interface ProbeOptions extends RuntimeOptions {
  /** Called with the share of the work that is done. */
  advance(done: number): void;
  /** Of each twin. */
  statisticsOf(weight: Weight): WeightStatistics[];
}

/** Each weight's sensitivity, or undefined for a model whose outputs change their length. */
export async function probe(
  analysis: Analysis,
  runs: Values[],
  options: ProbeOptions,
): Promise<Map<Weight, Float32Array> | undefined> {
  const files: Files<Uint8Array> = {};
  for (const { path, source } of analysis.files)
    files[path] = new Uint8Array(await source.read(0, source.size ?? 0));
  const placeOf = ({ regions: [{ file, region }] }: ModelTensor) =>
    files[file.path].subarray(region.offset, region.offset + region.length);
  const results = () =>
    withSession(files, options, async (run) => {
      const all: Tensor[][] = [];
      for (const feeds of runs) all.push(resultsOf(await run(feeds)));
      return all;
    });
  const expected = await results();
  const steps = stepsAtBits(PROBE_BITS, analysis);
  const stepOf = (weight: Weight) => Math.min(COARSEST_PROBE, steps.get(weight) ?? 0);
  const groups = groupsOf([...steps.keys()].filter(({ shaping }) => shaping));

  const found = new Map<Weight, Float32Array>();
  for (const [done, group] of groups.entries()) {
    const tensors = group.flatMap((weight) => weight.tensors.map((tensor) => ({ weight, tensor })));
    const quantized = [];
    for (const { weight, tensor } of tensors)
      quantized.push(await quantizedBytes(weight, tensor, stepOf(weight)));
    const trials = group.map((weight) =>
      trialsOf(
        weight.shaping as Shaping,
        stepOf(weight),
        options.statisticsOf(weight),
        group.length === 1,
      ),
    );
    const errors: number[] = [];
    for (const half of trials[0].keys()) {
      for (const [i, { weight, tensor }] of tensors.entries()) {
        const place = placeOf(tensor);
        copyOutputs(
          quantized[i],
          trials[group.indexOf(weight)][half].outputs,
          place.length / sizeOfShape(tensor.entry.shape),
          place,
        );
      }
      const error = errorOf(expected, await results());
      if (error === undefined) return undefined;
      errors.push(error);
      for (const { tensor } of tensors) placeOf(tensor).set(await readStored(tensor));
    }
    // A weight that the samples never reach, or that breaks the model, keeps its guess.
    const isFelt = errors.some((error) => error > 0) && errors.every(Number.isFinite);
    for (const [i, weight] of isFelt ? group.entries() : []) {
      const share = weight.count / sum(group, ({ count }) => count);
      const measured = trials[i].map(({ outputs, layerError }, half) => ({
        outputs,
        perError: (share * errors[half]) / layerError,
      }));
      found.set(weight, sensitivityFrom(weight.shaping as Shaping, measured));
    }
    options.advance((done + 1) / groups.length);
  }
  return found;
}
