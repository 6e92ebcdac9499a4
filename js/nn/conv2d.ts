/// <reference lib="esnext.disposable" preserve="true" />
import { checkChoice, checkInteger, checkOptions, invalid } from '../base/errors.js';
import { type LayerSettings, WasmConv2d } from '../engine/layers.js';
import { currentWasm, type Wasm } from '../engine/wasm.js';
import { type Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { chainAsync, placeIn, runLayer, type ThreadOptions } from './chain.js';
import { type Activation, type Layout, type Padding, settingsOf } from './window.js';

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

// In the order of Algorithm in src/kernels/layers.h.
const ALGORITHMS = ['auto', 'winograd', 'direct'];
const LARGEST_NUMBER = 2 ** 31 - 1;

interface Convolution {
  weights: Tensor;
  bias?: Tensor;
  settings: LayerSettings;
}

function convolutionOf(
  weights: TensorLike,
  options: ConvOptions,
  servesOneRun: boolean,
): Convolution {
  const { bias, groups = 1, algorithm = 'auto', unit } = checkOptions(options, CONV_OPTIONS);
  const settings = {
    ...settingsOf(options),
    groups: checkInteger('groups', groups, 1, LARGEST_NUMBER),
    algorithm: ALGORITHMS.indexOf(checkChoice('algorithm', algorithm, ALGORITHMS)),
    unit: unit === undefined ? unit : checkInteger('unit', unit, 1, LARGEST_NUMBER),
    servesOneRun,
  };
  return { weights: toTensor('weights', weights), bias: bias && toTensor('bias', bias), settings };
}

const layerIn = (wasm: Wasm, { weights, bias, settings }: Convolution) =>
  wasm.scope(() => {
    const place = placeIn(wasm);
    return new WasmConv2d(place(weights), bias && place(bias), settings);
  });

/** One convolution, in float32. For repeated runs, `Conv2d` saves transforming the weights. */
export function conv2d(
  input: TensorLike,
  weights: TensorLike,
  options: ConvOptions = {},
): Tensor<'float32'> {
  const convolution = convolutionOf(weights, options, true);
  const picture = toTensor('input', input);
  return runLayer((place, wasm) => wasm.own(layerIn(wasm, convolution)).run(place(picture)));
}

/** In the instance that it last ran in. */
interface Packed {
  layer?: WasmConv2d;
}

function release(packed: Packed): void {
  packed.layer?.delete();
  packed.layer = undefined;
}

const forgotten = new FinalizationRegistry(release);
// Node 20 has the symbol, and some browsers do not yet.
const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as never);

/** A convolution whose weights are transformed once for each unit it uses, and kept in wasm memory. */
export class Conv2d {
  #convolution: Convolution | undefined;
  readonly #packed: Packed = {};
  declare [Symbol.dispose]: () => void;

  static {
    Conv2d.prototype[DISPOSE] = Conv2d.prototype.dispose;
  }

  constructor(weights: TensorLike, options: ConvOptions = {}) {
    const given = convolutionOf(weights, options, false);
    this.#convolution = {
      ...given,
      weights: given.weights.cast('float32'),
      bias: given.bias?.cast('float32'),
    };
    this.#layerIn(currentWasm());
    forgotten.register(this, this.#packed);
  }

  /** `out` saves allocating the result. */
  run(input: TensorLike, options: { out?: Tensor } = {}): Tensor<'float32'> {
    checkOptions(options, ['out']);
    const picture = toTensor('input', input);
    return runLayer((place, wasm) => this.#layerIn(wasm).run(place(picture)), options.out);
  }

  /** The same result, from several threads. */
  async runAsync(
    input: TensorLike,
    options: ThreadOptions & { out?: Tensor } = {},
  ): Promise<Tensor<'float32'>> {
    const { out, ...threading } = checkOptions(options, ['out', 'threads', 'signal']);
    return chainAsync(() => this.run(input, { out }), threading);
  }

  dispose(): void {
    release(this.#packed);
    this.#convolution = undefined;
  }

  #layerIn(wasm: Wasm): WasmConv2d {
    if (!this.#convolution) throw invalid('this Conv2d was disposed');
    if (this.#packed.layer?.wasm !== wasm) release(this.#packed);
    this.#packed.layer ??= layerIn(wasm, this.#convolution);
    return this.#packed.layer;
  }
}
