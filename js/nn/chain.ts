// How layers get their tensors into wasm and out, and how they skip that within `chain`.

import { bytesOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { Address } from '../engine/wasm.js';
import { currentWasm, type Kept, type Wasm } from '../engine/wasm.js';
import { type Shape, sameShape, shapeText, sizeOfShape } from '../tensor/shape.js';
import { Storage } from '../tensor/storage.js';
import { floatsOf, Tensor } from '../tensor/tensor.js';

let results: { storage: Storage; kept: Kept }[] | undefined;

function gone(): never {
  throw invalid(
    'this tensor was made within chain() and not returned from it, so its data is gone',
  );
}

/**
 * Runs `layers`, a synchronous function, with the results of layers left in wasm memory for the next
 * layer. Only the tensors that it returns, alone or in an array or object, are copied out.
 */
export function chain<T>(layers: () => T): T {
  if (typeof layers !== 'function') throw invalid('layers must be a function');
  if (results) return layers();
  results = [];
  try {
    const returned = layers();
    if (returned instanceof Promise) throw invalid('layers must be a synchronous function');
    for (const value of [returned, ...Object.values(returned ?? {})])
      if (value instanceof Tensor) void value.storage.written;
    return returned;
  } finally {
    for (const { storage, kept } of results) {
      kept.release();
      storage.resident &&= { address: 0, copyOut: gone };
    }
    results = undefined;
  }
}

/** @internal The address of the tensor's values as float32. */
export const placeInput = (wasm: Wasm, tensor: Tensor): Address =>
  tensor.storage.resident?.address || wasm.put(floatsOf(tensor));

/** @internal Runs a layer that writes a float32 tensor of this shape to `output`. */
export function runLayer(
  shape: Shape,
  out: Tensor | undefined,
  run: (wasm: Wasm, output: Address) => void,
): Tensor<'float32'> {
  const size = sizeOfShape(shape);
  if (out && !(out instanceof Tensor && out.dtype === 'float32' && sameShape(out.shape, shape))) {
    throw invalid(`out must be a float32 Tensor of shape ${shapeText(shape)}`);
  }
  return currentWasm().scope((wasm) => {
    const kept = results && !out ? wasm.keep(4 * size) : undefined;
    const storage = new Storage('float32', size);
    if (kept) results?.push({ storage, kept });
    const address = kept?.address ?? wasm.allocate(4 * size);
    if (size > 0) run(wasm, address);
    const copyOut = () => new Float32Array(wasm.view(address, 4 * size).slice().buffer);
    if (out) bytesOf(out.data).set(wasm.view(address, 4 * size));
    if (!kept)
      return (out as Tensor<'float32'> | undefined) ?? new Tensor('float32', copyOut(), shape);
    storage.resident = { address, copyOut };
    return new Tensor('float32', storage, shape);
  });
}
