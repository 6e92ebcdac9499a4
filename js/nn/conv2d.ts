/// <reference lib="esnext.disposable" preserve="true" />
import { checkChoice, checkInteger, checkOptions, invalid } from '../base/errors.js';
import { DIRECT, UNIT_CHOICES, WindowRun } from '../engine/layers.js';
import type { Address } from '../engine/wasm.js';
import { currentWasm, type Wasm } from '../engine/wasm.js';
import { shapeText } from '../tensor/shape.js';
import { floatsOf, type Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import type { ChainStep, ThreadOptions } from './chain.js';
import { chainAsync, checkOut, runLayer } from './chain.js';
import { PackedWeights } from './packed-weights.js';
import type { Divisible } from './threads/run-steps.js';
import { forgetOnWorkers, keyOf } from './threads/run-steps.js';
import {
  type Activation,
  type Layout,
  outputShapeOf,
  type Padding,
  Window,
  type WindowOperation,
} from './window.js';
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

const CONV_OPTIONS = 'bias stride padding dilation groups layout activation algorithm unit'.split(
  ' ',
);

// Larger tiles have no correct digit left.
const LARGEST_TILE = 12;

/** The layer's number is what workers know it by. */
type KeptWeights = Pick<Divisible, 'layer' | 'packed'>;

/** A convolution's checked options. */
class Convolution {
  readonly #window: Window;
  readonly #work: WindowOperation;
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

  /** Without `kept`, the weights are packed for this run alone. */
  layerOn(given: TensorLike, weights: Float32Array, kept?: KeptWeights): ChainStep {
    const input = toTensor('input', given);
    const [shape, bias] = [this.#window.over(input.shape, this.#work), this.#bias];
    const runIn = (wasm: Wasm) => new WindowRun(wasm, shape, this.#unit, this.#choice);
    function packedFor(run: WindowRun): Address {
      if (kept) return kept.packed.addressFor(keyOf(run.unit, 0, shape), run, weights);
      const packed = run.wasm.allocate(run.packedBytes);
      run.pack(weights, packed);
      return packed;
    }
    return {
      inputs: [input],
      shape: outputShapeOf(shape),
      run(wasm, [from], output) {
        const run = runIn(wasm);
        run.run(from, output, packedFor(run), bias);
      },
      divisible:
        kept && ((wasm) => ({ ...kept, shape, unit: wasm.scope(runIn).unit, weights, bias })),
    };
  }
}

/** One convolution, in float32. For repeated runs, `Conv2d` saves transforming the weights. */
export function conv2d(
  input: TensorLike,
  weights: TensorLike,
  options: ConvOptions = {},
): Tensor<'float32'> {
  checkOptions(options, CONV_OPTIONS);
  const tensor = toTensor('weights', weights);
  return runLayer(new Convolution(tensor, options, true).layerOn(input, floatsOf(tensor)));
}

function release({ layer, packed }: KeptWeights): void {
  packed.release();
  forgetOnWorkers(layer);
}

let layersMade = 0;
const forgotten = new FinalizationRegistry(release);
// Node 20 has the symbol, and some browsers do not yet.
const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as never);

/** A convolution whose weights are transformed once for each unit it uses, and kept in wasm memory. */
export class Conv2d {
  readonly #convolution: Convolution;
  readonly #kept = { layer: layersMade++, packed: new PackedWeights() };
  #weights: Float32Array | undefined;
  declare [Symbol.dispose]: () => void;

  static {
    Conv2d.prototype[DISPOSE] = Conv2d.prototype.dispose;
  }

  constructor(weights: TensorLike, options: ConvOptions = {}) {
    checkOptions(options, CONV_OPTIONS);
    currentWasm();
    const tensor = toTensor('weights', weights);
    this.#convolution = new Convolution(tensor, options, false);
    this.#weights = tensor.cast('float32').data as Float32Array;
    forgotten.register(this, this.#kept);
  }

  /** `out` saves allocating the result. */
  run(input: TensorLike, options: { out?: Tensor } = {}): Tensor<'float32'> {
    checkOptions(options, ['out']);
    if (!this.#weights) throw invalid('this Conv2d was disposed');
    return runLayer(this.#convolution.layerOn(input, this.#weights, this.#kept), options.out);
  }

  /** The same result, from several threads. */
  async runAsync(
    input: TensorLike,
    options: ThreadOptions & { out?: Tensor } = {},
  ): Promise<Tensor<'float32'>> {
    const { out, ...threading } = checkOptions(options, ['out', 'threads', 'signal']);
    const result = await chainAsync(() => this.run(input), threading);
    if (!out) return result;
    checkOut(out, result.shape);
    out.data.set(result.data);
    return out;
  }

  dispose(): void {
    release(this.#kept);
    this.#weights = undefined;
  }
}
