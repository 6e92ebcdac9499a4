// Outputs that stay in wasm memory until they are read. A key-value cache that comes back as the next
// feed is then never copied.

import type { DType, TypedArray } from '../base/dtype.js';
import { allocateArray } from '../base/dtype.js';
import type { WasmTensor } from '../engine/tensors.js';
import { sameShape, sizeOfShape } from '../tensor/shape.js';

const POSITION_AXIS = 2;

/** One tensor in wasm, for all outputs that are it or its first positions. */
export class Held {
  #readers = 0;
  #copy: TypedArray | undefined;

  constructor(
    /** Undefined once the values have moved out, or nothing needs them. */
    public tensor: WasmTensor | undefined,
    public shape: readonly number[],
    readonly dtype: DType,
  ) {}

  addReader(): void {
    this.#readers++;
  }

  dropReader(): void {
    if (--this.#readers === 0) this.#letGo();
  }

  /** `longer` starts with the same values. */
  extendTo(longer: WasmTensor, shape: readonly number[]): void {
    this.tensor?.delete();
    this.tensor = longer;
    this.shape = shape;
  }

  /** Frees its wasm memory. The readers keep their values. */
  moveOut(): void {
    this.#copy ??= this.tensor?.read(this.dtype);
    this.#letGo();
  }

  /** The values of a reader with this shape, which are then its own. */
  takeFor(shape: readonly number[]): TypedArray {
    const all = (this.tensor?.read(this.dtype) ?? this.#copy) as TypedArray;
    const isShared = all === this.#copy && this.#readers > 1;
    this.dropReader();
    if (sameShape(shape, this.shape)) return isShared ? all.slice() : all;
    const own = allocateArray(this.dtype, sizeOfShape(shape));
    const [run, stride] = [shape, this.shape].map((sizes) =>
      sizeOfShape(sizes.slice(POSITION_AXIS)),
    );
    for (let head = 0; head * run < own.length; head++)
      own.set(all.subarray(head * stride, head * stride + run) as never, head * run);
    return own;
  }

  #letGo(): void {
    this.tensor?.delete();
    this.tensor = undefined;
  }
}
