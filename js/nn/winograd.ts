import { checkInteger, checkOptions, invalid } from '../base/errors.js';
import { generateMatrices, packWinograd } from '../engine/layers.js';
import { shapeText } from '../tensor/shape.js';
import { Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { runLayer } from './chain.js';
import { pairOf } from './window.js';

export interface WinogradOptions {
  /** The spacing of the interpolation points. Default: 0.5. */
  interp?: number;
  /** Moves the divisions from B to G. */
  dividedInG?: boolean;
}

export interface PackOptions extends WinogradOptions {
  unit: number | readonly [y: number, x: number];
  /** Default: 4. */
  unitCi?: number;
  /** Default: 4. */
  unitCo?: number;
  ciFirst?: boolean;
}

// kLargestAlpha in src/winograd/generator.h.
const LARGEST_ALPHA = 16;

function checkAlpha(unit: number, kernel: number): number {
  const alpha = checkInteger('unit', unit, 1) + checkInteger('kernel', kernel, 1) - 1;
  if (alpha > LARGEST_ALPHA)
    throw invalid(`unit + kernel - 1 is ${alpha}, and above ${LARGEST_ALPHA} it is of no use`);
  return alpha;
}

function checkInterp({ interp = 0.5 }: WinogradOptions): number {
  if (Number.isFinite(interp) && interp !== 0) return interp;
  throw invalid(`interp must be a finite number other than 0, not ${interp}`);
}

export function checkWeights({
  shape,
  size,
}: Tensor): [outputs: number, inputs: number, height: number, width: number] {
  if (shape.length !== 4 || size === 0)
    throw invalid(`weights must be [out, in, h, w] and not empty, not ${shapeText(shape)}`);
  return [shape[0], shape[1], shape[2], shape[3]];
}

/** MNN's matrices for F(unit, kernel): the correlation of tile d with kernel g is Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A. */
export function winogradMatrices(
  unit: number,
  kernel: number,
  options: WinogradOptions = {},
): { A: Tensor; B: Tensor; G: Tensor } {
  checkOptions(options, ['interp', 'dividedInG']);
  const alpha = checkAlpha(unit, kernel);
  const points = { interp: checkInterp(options), dividedInG: options.dividedInG ?? false };
  const all = generateMatrices({ unit, kernel }, points);
  if (!all.every(Number.isFinite))
    throw invalid(`with an interp of ${options.interp}, the matrices overflow float32`);
  const matrix = (start: number, columns: number) =>
    new Tensor('float32', all.slice(alpha * start, alpha * (start + columns)), [alpha, columns]);
  return { A: matrix(0, unit), B: matrix(unit, alpha), G: matrix(unit + alpha, kernel) };
}

/** [co, ci, kh, kw] to [αy·αx, ceil(co / unitCo), ceil(ci / unitCi), unitCi, unitCo], as MNN packs them. */
export function packWinogradWeights(weights: TensorLike, options: PackOptions): Tensor<'float32'> {
  const tensor = toTensor('weights', weights);
  const [outputs, inputs, height, width] = checkWeights(tensor);
  checkOptions(options, ['unit', 'unitCi', 'unitCo', 'ciFirst', 'interp', 'dividedInG']);
  const [unitY, unitX] = pairOf('unit', options.unit);
  const { unitCi = 4, unitCo = 4, ciFirst = false, dividedInG = false } = options;
  const blocks = [
    Math.ceil(outputs / checkInteger('unitCo', unitCo, 1)),
    Math.ceil(inputs / checkInteger('unitCi', unitCi, 1)),
  ];
  const shape = [checkAlpha(unitY, height) * checkAlpha(unitX, width), ...blocks, unitCi, unitCo];
  const packing = {
    y: { unit: unitY, kernel: height },
    x: { unit: unitX, kernel: width },
    interp: checkInterp(options),
    ...{ dividedInG, outputs, inputs, unitCo, unitCi, ciFirst },
  };
  return runLayer((place) => packWinograd(place(tensor), packing, shape));
}
