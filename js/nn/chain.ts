// How layers get their tensors into wasm and out, and how they skip that within a chain.

import { bytesOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { init } from '../engine/init.js';
import type { Address } from '../engine/wasm.js';
import { currentWasm, type Kept, type Wasm } from '../engine/wasm.js';
import { type Shape, sameShape, shapeText, sizeOfShape } from '../tensor/shape.js';
import { Storage } from '../tensor/storage.js';
import { floatsOf, Tensor } from '../tensor/tensor.js';
import { usualThreads } from '../threads/run-in-order.js';
import type { Divisible, Step } from './threads/run-steps.js';
import { runSteps } from './threads/run-steps.js';

export type ThreadOptions = Pick<JobOptions, 'threads' | 'signal'>;

/** @internal It takes float32, and writes a float32 tensor of this shape. */
export interface ChainStep {
  inputs: Tensor[];
  shape: Shape;
  run(wasm: Wasm, inputs: Address[], output: Address): void;
  divisible?(wasm: Wasm): Divisible;
}

function gone(): never {
  throw invalid(
    'this tensor was made within chain() and not returned from it, so its data is gone',
  );
}

const residentAddressOf = (tensor: Tensor) => tensor.storage.resident?.address;
const copyOf = (wasm: Wasm, address: Address, size: number) =>
  new Float32Array(wasm.view(address, 4 * size).slice().buffer);

class Chain {
  static current: Chain | undefined;
  /** Those that have not run yet. */
  readonly steps: Step[] = [];
  readonly #results: Storage[] = [];
  readonly #kept: Kept[] = [];

  constructor(private readonly waits: boolean) {}

  record<T>(layers: () => T): T {
    if (typeof layers !== 'function') throw invalid('layers must be a function');
    Chain.current = this;
    try {
      const returned = layers();
      if (returned instanceof Promise) throw invalid('layers must be a synchronous function');
      return returned;
    } finally {
      Chain.current = undefined;
    }
  }

  add({ inputs: tensors, shape, run, divisible }: ChainStep): Tensor<'float32'> {
    const [wasm, size] = [currentWasm(), sizeOfShape(shape)];
    const output = this.#keep(wasm, 4 * size);
    if (size > 0 && this.waits) {
      const inputs = tensors.map((tensor) => residentAddressOf(tensor) || this.#hold(wasm, tensor));
      const runStep = () => wasm.scope(() => run(wasm, inputs, output));
      this.steps.push({ wasm, inputs, output, run: runStep, divisible: divisible?.(wasm) });
    } else if (size > 0) {
      wasm.scope(() => run(wasm, placed(wasm, tensors), output));
    }
    const storage = new Storage('float32', size);
    const copyOut = () => {
      this.catchUp();
      return copyOf(wasm, output, size);
    };
    storage.resident = { address: output, copyOut };
    this.#results.push(storage);
    return new Tensor('float32', storage, shape);
  }

  /** For values that are needed at once. */
  catchUp(): void {
    for (const step of this.steps.splice(0)) step.run();
  }

  end(): void {
    for (const kept of this.#kept) kept.release();
    for (const storage of this.#results) storage.resident &&= { address: 0, copyOut: gone };
  }

  #keep(wasm: Wasm, bytes: number): Address {
    const kept = wasm.keep(bytes);
    this.#kept.push(kept);
    return kept.address;
  }

  #hold(wasm: Wasm, tensor: Tensor): Address {
    const bytes = bytesOf(floatsOf(tensor));
    const address = this.#keep(wasm, bytes.length);
    wasm.heap.set(bytes, address);
    return address;
  }
}

const placed = (wasm: Wasm, tensors: Tensor[]) =>
  tensors.map((tensor) => residentAddressOf(tensor) || wasm.put(floatsOf(tensor)));

function copiedOut<T>(returned: T): T {
  for (const value of [returned, ...Object.values(returned ?? {})])
    if (value instanceof Tensor) void value.storage.written;
  return returned;
}

/**
 * Runs `layers`, a synchronous function, with the results of layers left in wasm memory for the next
 * layer. Only the tensors that it returns, alone or in an array or object, are copied out.
 */
export function chain<T>(layers: () => T): T {
  if (Chain.current && typeof layers === 'function') return layers();
  const own = new Chain(false);
  try {
    return copiedOut(own.record(layers));
  } finally {
    own.end();
  }
}

/** As `chain`, with the same result, but each large `Conv2d` runs on several threads. */
export async function chainAsync<T>(layers: () => T, options: ThreadOptions = {}): Promise<T> {
  checkJobOptions(options);
  await init();
  const own = new Chain(true);
  try {
    const returned = own.record(layers);
    await runSteps(own.steps.splice(0), options.threads ?? usualThreads(), options.signal);
    return copiedOut(returned);
  } finally {
    own.end();
  }
}

/** @internal */
export function checkOut(out: unknown, shape: Shape): asserts out is Tensor<'float32'> {
  if (!(out instanceof Tensor && out.dtype === 'float32' && sameShape(out.shape, shape)))
    throw invalid(`out must be a float32 Tensor of shape ${shapeText(shape)}`);
}

/** @internal */
export function runLayer(layer: ChainStep, out?: Tensor): Tensor<'float32'> {
  const { inputs, shape, run } = layer;
  if (out) checkOut(out, shape);
  else if (Chain.current) return Chain.current.add(layer);
  Chain.current?.catchUp();
  const size = sizeOfShape(shape);
  return currentWasm().scope((wasm) => {
    const output = wasm.allocate(4 * size);
    if (size > 0) run(wasm, placed(wasm, inputs), output);
    if (!out) return new Tensor('float32', copyOf(wasm, output, size), shape);
    bytesOf(out.data).set(wasm.view(output, 4 * size));
    return out as Tensor<'float32'>;
  });
}
