// Gets a run's tensors into the runtime and out.

import { itemSizeOf } from '../base/dtype.js';
import { invalid, located } from '../base/errors.js';
import type { SessionEngine } from '../engine/session.js';
import type { ValueMetadata } from '../engine/session-types.js';
import { WasmTensor } from '../engine/tensors.js';
import { nextTask } from '../io/platform.js';
import { sizeOfShape } from '../tensor/shape.js';
import { Held } from './held.js';
import type { RunOptions } from './options.js';
import { checkData, checkDims, checkType, Tensor, type TensorLike } from './tensor.js';

// A Loop lets the page have its turn this often.
const SLICE_MS = 50;
// A smaller output is copied at once.
const LEAST_HELD_BYTES = 2048;

export class Runner {
  /** What the last run was fed or gave. All else has moved out, which keeps the memory level. */
  #held = new Set<Held>();

  constructor(
    readonly engine: SessionEngine,
    private readonly inputs: readonly ValueMetadata[],
    private readonly outputs: readonly ValueMetadata[],
  ) {}

  /** `wanted` are places among the outputs. */
  async run(
    feeds: Record<string, TensorLike>,
    wanted: number[],
    options: RunOptions,
  ): Promise<Record<string, Tensor>> {
    const { engine } = this;
    try {
      const fed = new Set(
        this.inputs.flatMap(({ name }, i) => this.#feed(i, name, feeds[name]) ?? []),
      );
      this.#keepOnly(fed);
      for (checkStop(options); !engine.run(SLICE_MS); checkStop(options)) await nextTask();
      return Object.fromEntries(wanted.map((i) => [this.outputs[i].name, this.#output(i, fed)]));
    } finally {
      engine.reset();
    }
  }

  close(): void {
    this.#keepOnly(new Set());
  }

  #keepOnly(kept: Set<Held>): void {
    for (const held of this.#held) if (!kept.has(held)) held.moveOut();
    this.#held = new Set(kept);
  }

  #feed(input: number, name: string, given: TensorLike): Held | undefined {
    const { engine } = this;
    if (Object(given) !== given || !('dims' in given))
      throw invalid(`the input "${name}" must be a Tensor`);
    const held = Tensor.heldOf(given);
    if (held?.tensor && this.#held.has(held)) {
      engine.feed(input, held.tensor, held.dtype);
      return held;
    }
    const [type, tensor] = this.#copyIn(name, given);
    try {
      engine.feed(input, tensor, type);
    } finally {
      tensor.delete();
    }
    return undefined;
  }

  #copyIn(name: string, given: TensorLike) {
    try {
      const type = checkType(given.type);
      const data = checkData(type, given.data);
      return [
        type,
        WasmTensor.of(this.engine.wasm, type, data, checkDims(given.dims, data.length)),
      ] as const;
    } catch (error) {
      throw located(`the input "${name}"`, error);
    }
  }

  #output(index: number, fed: Set<Held>): Tensor {
    const { type } = this.outputs[index];
    const tensor = this.engine.output(index);
    const { shape } = tensor;
    for (const earlier of fed) {
      if (!earlier.tensor || earlier.dtype !== type || !this.engine.extends(tensor, earlier.tensor))
        continue;
      fed.delete(earlier);
      // The same shape stays the same array, so that its earlier readers are still all of it.
      earlier.extendTo(
        tensor,
        sizeOfShape(shape) === sizeOfShape(earlier.shape) ? earlier.shape : shape,
      );
      return Tensor.of(earlier);
    }
    const held = new Held(tensor, shape, type);
    const output = Tensor.of(held);
    this.#held.add(held);
    if (output.size * itemSizeOf(type) < LEAST_HELD_BYTES) void output.data;
    return output;
  }
}

function checkStop({ signal, terminate }: RunOptions): void {
  signal?.throwIfAborted();
  if (terminate) throw invalid('the run was stopped, as terminate is set');
}
