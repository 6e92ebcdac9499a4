import { type Address, type Wasm, withWasm } from './wasm.js';

export const checksumAt = (wasm: Wasm, bytes: Address, size: number, seed: bigint) =>
  BigInt.asUintN(64, wasm.kernels._checksum(bytes, size, seed) as bigint);

export const checksumOf = (bytes: Uint8Array, seed: bigint) =>
  withWasm((wasm) => checksumAt(wasm, wasm.put(bytes), bytes.length, seed));

/** Bytes in wasm memory, good until the scope of `wasm` ends. */
export interface Restored {
  bytes: Uint8Array;
  checksum(seed: bigint): bigint;
}

/** An update's frame needs the `base` bytes that it stands on, as many as it restores. */
export function restoreFrame(
  wasm: Wasm,
  frame: Uint8Array,
  size: number,
  base?: Uint8Array,
): Restored {
  const out = base ? wasm.put(base) : wasm.allocate(size);
  wasm.check(wasm.kernels._decodeFrame(wasm.put(frame), frame.length, out, size, base ? 1 : 0));
  return {
    bytes: wasm.view(out, size),
    checksum: (seed) => checksumAt(wasm, out, size, seed),
  };
}
