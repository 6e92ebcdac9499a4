// Tensors of src/tensor/tensor.h, which stay in wasm memory from one call to the next.

import { bytesOf } from '../base/bytes.js';
import { allocateArray, codeOf, type DType, type TypedArray } from '../base/dtype.js';
import type { Address, Wasm } from './wasm.js';

/** It lasts until `delete`, or until the end of a scope that owns it. */
export class WasmTensor {
  readonly handle: Address;

  /** `outcome` is that of the function that made it. */
  constructor(
    readonly wasm: Wasm,
    outcome: number,
  ) {
    this.handle = wasm.check(outcome);
  }

  /** Its values are not set. */
  static empty(wasm: Wasm, dtype: DType, shape: readonly number[]): WasmTensor {
    return withShape(wasm, shape, (sizes) =>
      wasm.kernels._newTensor(codeOf(dtype), sizes, shape.length),
    );
  }

  /** `data` must have as many values as `shape` takes. */
  static of(wasm: Wasm, dtype: DType, data: ArrayBufferView, shape: readonly number[]): WasmTensor {
    const bytes = bytesOf(data);
    const tensor = WasmTensor.empty(wasm, dtype, shape);
    wasm.heap.set(bytes, tensor.address);
    return tensor;
  }

  /** Of its first value. */
  get address(): Address {
    return this.wasm.kernels._dataOfTensor(this.handle);
  }

  get shape(): number[] {
    const { kernels } = this.wasm;
    const shape: number[] = [];
    for (let axis = 0, rank = kernels._rankOfTensor(this.handle); axis < rank; axis++)
      shape.push(kernels._sizeOfTensor(this.handle, axis));
    return shape;
  }

  reshaped(shape: readonly number[]): WasmTensor {
    const { wasm, handle } = this;
    return withShape(wasm, shape, (sizes) =>
      wasm.kernels._reshapeTensor(handle, sizes, shape.length),
    );
  }

  /** One of this type whose values lie in order. */
  converted(dtype: DType): WasmTensor {
    return new WasmTensor(this.wasm, this.wasm.kernels._convertTensor(this.handle, codeOf(dtype)));
  }

  /** A copy of its values. */
  read(dtype: DType, into?: TypedArray): TypedArray {
    const { wasm } = this;
    const values =
      into ??
      allocateArray(
        dtype,
        this.shape.reduce((a, b) => a * b, 1),
      );
    const plain = this.converted(dtype);
    bytesOf(values).set(wasm.view(plain.address, values.byteLength));
    plain.delete();
    return values;
  }

  delete(): void {
    this.wasm.kernels._dropTensor(this.handle);
  }
}

const withShape = (wasm: Wasm, shape: readonly number[], make: (sizes: Address) => number) =>
  new WasmTensor(
    wasm,
    wasm.scope(() => make(wasm.put(new Float64Array(shape)))),
  );
