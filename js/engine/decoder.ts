import { type Address, type Wasm, withWasm } from './wasm.js';

export const checksumAt = (wasm: Wasm, bytes: Address, size: number, seed: bigint) =>
  wasm.kernels.checksum(bytes, size, seed);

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
  wasm.check(
    wasm.kernels.decodeFrame(wasm.put(frame), frame.length, out, size, base !== undefined),
  );
  return {
    bytes: wasm.view(out, size),
    checksum: (seed) => checksumAt(wasm, out, size, seed),
  };
}
