// The layers' kernels. They work on addresses, as a result may stay in wasm memory for the next one.
import { type Address, type Wasm, withWasm } from './wasm.js';

// As in src/nn/conv.h.
export const DIRECT = 0;
export const UNIT_CHOICES = { any: 0, anyForOneRun: 1, winograd: 2 };
const AXIS_FIELDS = ['input', 'output', 'kernel', 'stride', 'dilation', 'padding'] as const;
const SHAPE_FIELDS = [
  'batch',
  'groups',
  'inputs',
  'outputs',
  'channelsLast',
  'operation',
  'activation',
] as const;

export type ConvAxis = Record<(typeof AXIS_FIELDS)[number], number>;

export interface ConvShape extends Record<(typeof SHAPE_FIELDS)[number], number> {
  y: ConvAxis;
  x: ConvAxis;
}

const wordsOf = (shape: ConvShape) =>
  Uint32Array.of(
    ...AXIS_FIELDS.map((field) => shape.y[field]),
    ...AXIS_FIELDS.map((field) => shape.x[field]),
    ...SHAPE_FIELDS.map((field) => shape[field]),
  );

/** A convolution or pooling of one shape, with one Winograd unit or `DIRECT`. */
export class WindowRun {
  readonly #shape: Address;
  readonly unit: number;

  /** Without a unit, the best of `choice` is taken. */
  constructor(
    readonly wasm: Wasm,
    shape: ConvShape,
    unit: number | undefined,
    choice = UNIT_CHOICES.any,
  ) {
    this.#shape = wasm.put(wordsOf(shape));
    this.unit = unit ?? wasm.kernels.chooseUnit(this.#shape, choice);
  }

  get packedBytes(): number {
    return 4 * this.wasm.kernels.packedSize(this.#shape, this.unit);
  }

  pack(weights: Float32Array, to: Address): void {
    this.wasm.scope((wasm) => wasm.kernels.packConv(this.#shape, this.unit, wasm.put(weights), to));
  }

  run(input: Address, output: Address, packed: Address = 0, bias?: Float32Array): void {
    const { wasm, unit } = this;
    const scratch = wasm.allocate(4 * wasm.kernels.scratchSize(this.#shape, unit));
    wasm.kernels.runConv(
      this.#shape,
      unit,
      input,
      packed,
      bias ? wasm.put(bias) : 0,
      scratch,
      output,
    );
  }
}

interface Floats {
  address: Address;
  size: number;
}

export const runAdd = (wasm: Wasm, a: Floats, b: Floats, activation: number, out: Address) =>
  wasm.kernels.add(a.address, a.size, b.address, b.size, activation, out);

export const runSoftmax = (
  wasm: Wasm,
  input: Address,
  { outer, length, inner }: Record<'outer' | 'length' | 'inner', number>,
  out: Address,
) => wasm.kernels.softmax(input, outer, length, inner, out);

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

export function runWinogradPacking(
  wasm: Wasm,
  packing: Packing,
  weights: Address,
  out: Address,
): void {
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
    weights,
    out,
  );
}
