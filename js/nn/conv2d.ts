/// <reference lib="esnext.disposable" preserve="true" />
import { checkChoice, checkInteger, checkOptions, invalid } from '../base/errors.js';
import { DIRECT, UNIT_CHOICES, WindowRun } from '../engine/layers.js';
import type { Address } from '../engine/wasm.js';
import { currentWasm, type Kept } from '../engine/wasm.js';
import { shapeText } from '../tensor/shape.js';
import { floatsOf, type Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { placeInput, runLayer } from './chain.js';
import { type Activation, type Layout, type Padding, Window, type Work } from './window.js';
import { checkWeights } from './winograd.js';

export interface ConvOptions {
  bias?: TensorLike;
  stride?: number | readonly [y: number, x: number];
  dilation?: number | readonly [y: number, x: number];
  groups?: number;
  padding?: Padding;
  /** Of input and output. Default: 'nchw'. Weights are always [out, in / groups, h, w]. */
  layout?: Layout;
  activation?: Activation;
  algorithm?: 'auto' | 'winograd' | 'direct';
  /** The side of a Winograd output tile. */
  unit?: number;
}

// Larger tiles have no correct digit left.
const LARGEST_TILE = 12;

/** A convolution's checked options. */
class Convolution {
  readonly #window: Window;
  readonly #work: Work;
  readonly #bias: Float32Array | undefined;
  readonly #unit: number | undefined;
  readonly #choice: number;

  constructor(weights: Tensor, options: ConvOptions, oneRun: boolean) {
    const [outputs, inputs, ...kernel] = checkWeights(weights);
    const { groups = 1, algorithm = 'auto', unit } = options;
    if (outputs % checkInteger('groups', groups, 1) !== 0)
      throw invalid(`groups, ${groups}, does not divide the ${outputs} output channels`);
    this.#window = new Window(kernel, options);
    this.#work = { operation: 'convolve', groups, inputs, outputs: outputs / groups };
    const bias = options.bias && toTensor('bias', options.bias);
    if (bias && bias.size !== outputs)
      throw invalid(`bias must have ${outputs} values, not the shape ${shapeText(bias.shape)}`);
    this.#bias = bias && floatsOf(bias).slice();

    const longest = Math.max(...kernel);
    const applies =
      longest > 1 &&
      longest < LARGEST_TILE &&
      [...this.#window.stride, ...this.#window.dilation].every((step) => step === 1);
    if (
      checkChoice('algorithm', algorithm, ['auto', 'winograd', 'direct']) === 'winograd' &&
      !applies
    ) {
      throw invalid(
        `algorithm 'winograd' needs stride 1, dilation 1, and a kernel whose longer side is 2 to ${LARGEST_TILE - 1}`,
      );
    }
    if (algorithm === 'direct' || !applies) this.#unit = DIRECT;
    else if (unit !== undefined)
      this.#unit = checkInteger('unit', unit, 1, LARGEST_TILE + 1 - longest);
    this.#choice =
      UNIT_CHOICES[algorithm === 'winograd' ? algorithm : oneRun ? 'anyForOneRun' : 'any'];
  }

  /** `packedFor` gives the address of the packed weights. */
  run(
    given: TensorLike,
    out: Tensor | undefined,
    packedFor: (run: WindowRun) => Address,
  ): Tensor<'float32'> {
    const input = toTensor('input', given);
    const { shape, packed } = this.#window.over(input.shape, this.#work);
    return runLayer(shape, out, (wasm, output) => {
      const from = placeInput(wasm, input);
      const run = new WindowRun(wasm, packed, this.#unit, this.#choice);
      run.run(from, output, packedFor(run), this.#bias);
    });
  }
}

/** One convolution, in float32. For repeated runs, `Conv2d` saves transforming the weights. */
export function conv2d(
  input: TensorLike,
  weights: TensorLike,
  options: ConvOptions = {},
): Tensor<'float32'> {
  checkOptions(options);
  const tensor = toTensor('weights', weights);
  return new Convolution(tensor, options, true).run(input, undefined, (run) => {
    const packed = run.wasm.allocate(run.packedBytes);
    run.pack(floatsOf(tensor), packed);
    return packed;
  });
}

function releaseAll(packed: Map<number, Kept>): void {
  for (const kept of packed.values()) kept.release();
  packed.clear();
}

const forgotten = new FinalizationRegistry(releaseAll);
// Node 20 has the symbol, and some browsers do not yet.
const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as never);

/** A convolution whose weights are transformed once for each unit it uses, and kept in wasm memory. */
export class Conv2d {
  readonly #convolution: Convolution;
  readonly #packed = new Map<number, Kept>();
  #weights: Float32Array | undefined;
  declare [Symbol.dispose]: () => void;

  static {
    Conv2d.prototype[DISPOSE] = Conv2d.prototype.dispose;
  }

  constructor(weights: TensorLike, options: ConvOptions = {}) {
    checkOptions(options);
    currentWasm();
    const tensor = toTensor('weights', weights);
    this.#convolution = new Convolution(tensor, options, false);
    this.#weights = tensor.cast('float32').data as Float32Array;
    forgotten.register(this, this.#packed);
  }

  /** `out` saves allocating the result. */
  run(input: TensorLike, options: { out?: Tensor } = {}): Tensor<'float32'> {
    checkOptions(options);
    const weights = this.#weights;
    if (!weights) throw invalid('this Conv2d was disposed');
    return this.#convolution.run(input, options.out, (run) => {
      const { wasm, unit } = run;
      const known = this.#packed.get(unit);
      if (known?.wasm === wasm) return known.address;
      const kept = wasm.keep(run.packedBytes);
      try {
        run.pack(weights, kept.address);
      } catch (error) {
        kept.release();
        throw error;
      }
      this.#packed.set(unit, kept);
      return kept.address;
    });
  }

  dispose(): void {
    releaseAll(this.#packed);
    this.#weights = undefined;
  }
}
