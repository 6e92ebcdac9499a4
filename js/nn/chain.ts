// How layers get their tensors into wasm and out, and how they skip that within a chain.

import { invalid } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { once } from '../engine/carried.js';
import { init } from '../engine/init.js';
import { canShareMemory, startRuntime } from '../engine/runtime.js';
import { WasmTensor } from '../engine/tensors.js';
import { currentWasm, type Wasm } from '../engine/wasm.js';
import { type Shape, sameShape, shapeText, sizeOfShape } from '../tensor/shape.js';
import { Storage } from '../tensor/storage.js';
import { floatsOf, Tensor } from '../tensor/tensor.js';
import { usualThreads } from '../threads/run-in-order.js';
import { Team } from '../threads/team.js';

export type ThreadOptions = Pick<JobOptions, 'threads' | 'signal'>;

function gone(): never {
  throw invalid(
    'this tensor was made within chain() and not returned from it, so its data is gone',
  );
}

class Chain {
  static current: Chain | undefined;
  readonly results = new Map<Storage, WasmTensor>();

  constructor(readonly wasm: Wasm) {}

  run<T>(layers: () => T): T {
    if (typeof layers !== 'function') throw invalid('layers must be a function');
    Chain.current = this;
    try {
      const returned = layers();
      if (returned instanceof Promise) throw invalid('layers must be a synchronous function');
      for (const value of [returned, ...Object.values(returned ?? {})])
        if (value instanceof Tensor) void value.storage.written;
      return returned;
    } finally {
      Chain.current = undefined;
      for (const [storage, result] of this.results) {
        result.delete();
        storage.resident &&= { copyOut: gone };
      }
    }
  }

  keep(result: WasmTensor): Tensor<'float32'> {
    const { shape } = result;
    const storage = new Storage('float32', sizeOfShape(shape));
    storage.resident = { copyOut: () => result.read('float32') };
    this.results.set(storage, result);
    return new Tensor('float32', storage, shape);
  }
}

/**
 * Runs `layers`, a synchronous function, with the results of layers left in wasm memory for the next
 * layer. Only the tensors that it returns, alone or in an array or object, are copied out.
 */
export function chain<T>(layers: () => T): T {
  return Chain.current && typeof layers === 'function'
    ? layers()
    : new Chain(currentWasm()).run(layers);
}

const startTeam = once<void, Team>(async () => new Team(await startRuntime(true)));

/** As `chain`, with the same result, but on several threads: in Node, and on a page that is isolated. */
export async function chainAsync<T>(layers: () => T, options: ThreadOptions = {}): Promise<T> {
  checkJobOptions(options);
  const { threads = usualThreads(), signal } = options;
  const [team] = await Promise.all([
    threads > 1 && canShareMemory() ? startTeam() : undefined,
    init(),
  ]);
  signal?.throwIfAborted();
  team?.use(threads);
  return new Chain(team?.wasm ?? currentWasm()).run(layers);
}

/** @internal */
export function checkOut(out: unknown, shape: Shape): asserts out is Tensor<'float32'> {
  if (!(out instanceof Tensor && out.dtype === 'float32' && sameShape(out.shape, shape)))
    throw invalid(`out must be a float32 Tensor of shape ${shapeText(shape)}`);
}

/** @internal Gives a tensor's values in wasm, as float32, until the layer has run. */
export type Place = (tensor: Tensor) => WasmTensor;

/** @internal */
export function placeIn(wasm: Wasm): Place {
  return (tensor) => {
    const { storage, shape } = tensor;
    const kept = storage.resident && Chain.current?.results.get(storage);
    return wasm.own(
      kept?.wasm === wasm
        ? kept.reshaped(shape)
        : WasmTensor.of(wasm, 'float32', floatsOf(tensor), shape),
    );
  };
}

/** @internal */
export function runLayer(
  layer: (place: Place, wasm: Wasm) => WasmTensor,
  out?: Tensor,
): Tensor<'float32'> {
  return (Chain.current?.wasm ?? currentWasm()).scope((wasm) => {
    const result = layer(placeIn(wasm), wasm);
    if (Chain.current && !out) return Chain.current.keep(result);
    const { shape } = wasm.own(result);
    if (!out) return new Tensor('float32', result.read('float32') as Float32Array, shape);
    checkOut(out, shape);
    result.read('float32', out.data);
    return out;
  });
}
