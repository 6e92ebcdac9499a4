// A step for each input and each output of a whole weight. src/analyse/scaling.h has the method.

import { MIB } from '../../base/bytes.js';
import { type LineSizes, meanOf } from '../../engine/lines.js';
import {
  alignedWithBase,
  type ComputedScaling,
  couplingsFor,
  scaleWeight,
} from '../../engine/scaling.js';
import type { Scales } from '../../model/scales.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { type MatrixView, matrixOf } from '../pieces/matrix.js';
import { emphasisOf } from './emphasis.js';
import type { WeightStatistics } from './statistics.js';

export interface Scaling extends Omit<ComputedScaling, 'couplings' | 'order'> {
  /** Of the first of its twins, or of its transpose where blocks need that. */
  view: MatrixView;
  /** Set for error feedback. */
  couplings?(): Promise<Float32Array>;
  /** Of the inputs in the couplings, where that is not their own. */
  order?: Int32Array;
  isCalibrated: boolean;
}

/** What a target's integers ask of a scaling. See `WeightLayout` in src/analyse/scaling.h. */
interface Limits {
  gains?: Float32Array;
  hasFewLevels: boolean;
  largestCode: number;
}

// Memory against time: couplings past this are factored again in each pass.
const MOST_KEPT_BYTES = 256 * MIB;
const NONE = new Float32Array();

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

const kept = (couplings: Float32Array) => async () => couplings;

const remade =
  ({ covariance, count }: WeightStatistics, inputs: number, order: Int32Array) =>
  async () =>
    couplingsFor({ covariance: await covariance?.(), count }, inputs, order);

/** Scales one weight after the other, and keeps as many of their couplings as it has room for. */
export class Scaler {
  #room = MOST_KEPT_BYTES;

  /** Undefined for a tensor without sizes to go by. */
  async scalingOf(
    tensor: ModelTensor,
    sizes: LineSizes,
    statistics: WeightStatistics,
    { gains = NONE, ...limits }: Limits,
  ): Promise<Scaling | undefined> {
    if (!(meanOf(sizes.rowSizes) > 0 && meanOf(sizes.rowSizes) < Infinity)) return undefined;
    const { outputAxis, sensitivity, lookups = NONE, heldOut, count } = statistics;
    const view = matrixViewOf(tensor, statistics);
    const { rowShifts, columnShifts } = emphasisOf(tensor.entry);
    const emphasis = (view.usage.outputsAreColumns ? columnShifts : rowShifts) ?? new Int8Array();
    const { couplings, order, ...scaling } = scaleWeight(
      sizes,
      view.usage,
      { matrices: view.matrices, emphasis, gains, ...limits },
      { covariance: await statistics.covariance?.(), heldOut, count },
      { sensitivity: sensitivity ?? NONE, lookups },
    );
    const isCalibrated = (outputAxis ?? sensitivity) !== undefined;
    if (couplings.length === 0) return { ...scaling, view, isCalibrated };
    const hasRoom = couplings.byteLength <= this.#room;
    if (hasRoom) this.#room -= couplings.byteLength;
    return {
      ...scaling,
      view,
      isCalibrated,
      order: order.length > 0 ? order : undefined,
      couplings: hasRoom ? kept(couplings) : remade(statistics, scaling.inputShifts.length, order),
    };
  }
}

/** In the proportions of a base's integer weights, whose step is `unit`, so that the new lie near the old. */
export function onEarlierGrid(scaling: Scaling, scales: Scales, unit: number): Scaling {
  const { rowScales, columnScales, offsets = scaling.columnMeans } = scales;
  const [ofInputs, ofOutputs] = scaling.view.usage.outputsAreColumns
    ? [rowScales, columnScales]
    : [columnScales, rowScales];
  const fits =
    ofInputs.length === scaling.inputShifts.length &&
    ofOutputs.length === scaling.outputShifts.length;
  return fits
    ? { ...scaling, ...alignedWithBase(scaling, ofInputs, ofOutputs, unit), columnMeans: offsets }
    : scaling;
}
