/** A position in wasm memory. */
export type Address = number;
/** A size or zero, or a negative fault. `Wasm.check` tells them apart. */
type Outcome = number;

/** The functions of bindings/. The decoder's module has only the first group. */
export interface Kernels {
  wasmMemory: WebAssembly.Memory;
  allocate(size: number): Address;
  release(address: Address): void;
  lastMessage(): Address;
  checksum(bytes: Address, size: number, seed: bigint): bigint;
  decodeFrame(frame: Address, size: number, out: Address, outSize: number): Outcome;

  outputAddress(): Address;
  encodeFrame(data: Address, size: number, pieces: Address, count: number): Outcome;
  huffmanEncodeBlock(data: Address, size: number): Outcome;
}
