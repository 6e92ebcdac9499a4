// The layers of src/kernels/layers.h, and Winograd's matrices. Each result is the caller's to delete.
import { WasmTensor } from './tensors.js';
import { type Address, type Wasm, withWasm } from './wasm.js';

type Pair = readonly [y: number, x: number];

/** Choices are the numbers of the enums in src/kernels. */
export interface LayerSettings {
  kernel?: Pair;
  stride: Pair;
  dilation: Pair;
  /** Top, left, bottom and right. */
  sides: readonly number[] | 'same';
  channelsLast: boolean;
  activation: number;
  groups?: number;
  algorithm?: number;
  unit?: number;
  servesOneRun?: boolean;
  pooling?: number;
}

function wordsOf(settings: LayerSettings): Int32Array {
  const { kernel = [1, 1], stride, dilation, sides, channelsLast, activation } = settings;
  const { groups = 1, algorithm = 0, unit = 0, servesOneRun = false, pooling = 0 } = settings;
  const window = [...kernel, ...stride, ...dilation, ...(sides === 'same' ? [0, 0, 0, 0] : sides)];
  const choices = [
    sides === 'same',
    channelsLast,
    activation,
    groups,
    algorithm,
    unit,
    servesOneRun,
    pooling,
  ];
  return Int32Array.from([...window, ...choices], Number);
}

export class WasmConv2d {
  readonly wasm: Wasm;
  readonly #handle: Address;

  constructor(weights: WasmTensor, bias: WasmTensor | undefined, settings: LayerSettings) {
    this.wasm = weights.wasm;
    this.#handle = this.wasm.scope((wasm) =>
      wasm.check(
        wasm.kernels._newConv2d(weights.handle, bias?.handle ?? 0, wasm.put(wordsOf(settings))),
      ),
    );
  }

  run(input: WasmTensor): WasmTensor {
    return new WasmTensor(this.wasm, this.wasm.kernels._runConv2d(this.#handle, input.handle));
  }

  delete(): void {
    this.wasm.kernels._dropConv2d(this.#handle);
  }
}

export const runPool2d = ({ wasm, handle }: WasmTensor, settings: LayerSettings) =>
  new WasmTensor(
    wasm,
    wasm.scope(() => wasm.kernels._runPool2d(handle, wasm.put(wordsOf(settings)))),
  );

export const runLinear = (
  { wasm, handle }: WasmTensor,
  weights: WasmTensor,
  bias: WasmTensor | undefined,
  activation: number,
) =>
  new WasmTensor(
    wasm,
    wasm.kernels._runLinear(handle, weights.handle, bias?.handle ?? 0, activation),
  );

export const runAdd = ({ wasm, handle }: WasmTensor, b: WasmTensor, activation: number) =>
  new WasmTensor(wasm, wasm.kernels._runAdd(handle, b.handle, activation));

export const runSoftmax = ({ wasm, handle }: WasmTensor, axis: number) =>
  new WasmTensor(wasm, wasm.kernels._runSoftmax(handle, axis));

interface Transform {
  unit: number;
  kernel: number;
}

interface Points {
  interp: number;
  dividedInG: boolean;
}

/** A, B and G, one after the other. */
export function generateMatrices({ unit, kernel }: Transform, { interp, dividedInG }: Points) {
  const alpha = unit + kernel - 1;
  const bytes = 4 * alpha * (unit + alpha + kernel);
  return withWasm((wasm) => {
    const out = wasm.allocate(bytes);
    wasm.kernels.winogradMatrices(unit, kernel, interp, dividedInG, out);
    return new Float32Array(wasm.view(out, bytes).slice().buffer);
  });
}

interface Packing extends Points, Record<'outputs' | 'inputs' | 'unitCo' | 'unitCi', number> {
  y: Transform;
  x: Transform;
  ciFirst: boolean;
}

/** `shape` is that of the result. */
export function packWinograd(weights: WasmTensor, packing: Packing, shape: number[]): WasmTensor {
  const { wasm } = weights;
  const plain = wasm.own(weights.converted('float32'));
  const packed = WasmTensor.empty(wasm, 'float32', shape);
  const { y, x, interp, dividedInG, outputs, inputs, unitCo, unitCi, ciFirst } = packing;
  wasm.kernels.packWinograd(
    y.unit,
    y.kernel,
    x.unit,
    x.kernel,
    interp,
    dividedInG,
    outputs,
    inputs,
    unitCo,
    unitCi,
    ciFirst,
    plain.address,
    packed.address,
  );
  return packed;
}
