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
  crc32(bytes: Address, size: number, crc: number): number;
  huffmanEncodeBlock(data: Address, size: number): Outcome;

  mindsporeStart(): void;
  mindsporeCount(data: Address, size: number): void;
  mindsporeWriteTable(): Outcome;
  mindsporeWrite(data: Address, size: number): Outcome;
  mindsporeWriteEnd(): Outcome;
  mindsporeReadTable(start: Address, size: number): Outcome;
  mindsporeRead(bits: Address, size: number): Outcome;
  mindsporeReadEnd(): Outcome;

  kaldiWidenBounds(values: Address, count: number, bounds: Address): Outcome;
  kaldiRange(bounds: Address, range: Address): Outcome;
  kaldiEncodeUniform(
    min: number,
    range: number,
    values: Address,
    count: number,
    width: number,
    codes: Address,
  ): void;
  kaldiDecodeUniform(
    min: number,
    range: number,
    codes: Address,
    count: number,
    width: number,
    values: Address,
  ): void;
  kaldiEncodeColumns(
    min: number,
    range: number,
    values: Address,
    rows: number,
    columns: number,
    headers: Address,
    codes: Address,
  ): void;
  kaldiDecodeColumns(
    min: number,
    range: number,
    headers: Address,
    codes: Address,
    rows: number,
    columns: number,
    values: Address,
  ): void;

  hasRelaxedSimd(): boolean;
  winogradMatrices(
    unit: number,
    kernel: number,
    interp: number,
    dividedInG: boolean,
    out: Address,
  ): void;
  packWinograd(
    unitY: number,
    kernelY: number,
    unitX: number,
    kernelX: number,
    interp: number,
    dividedInG: boolean,
    outputs: number,
    inputs: number,
    unitCo: number,
    unitCi: number,
    ciFirst: boolean,
    weights: Address,
    packed: Address,
  ): void;
  chooseUnit(shape: Address, choice: number): number;
  packedSize(shape: Address, unit: number): number;
  scratchSize(shape: Address, unit: number): number;
  packConv(shape: Address, unit: number, weights: Address, packed: Address): void;
  runConv(
    shape: Address,
    unit: number,
    input: Address,
    packed: Address,
    bias: Address,
    scratch: Address,
    out: Address,
  ): void;
  add(a: Address, aSize: number, b: Address, bSize: number, activation: number, out: Address): void;
  softmax(input: Address, outer: number, length: number, inner: number, out: Address): void;

  cast(from: number, input: Address, to: number, out: Address, count: number): void;
  valuesEqual(type: number, a: Address, b: Address, size: number): boolean;
  addDifference(a: Address, b: Address, count: number, total: Address): void;
  decibels(signal: number, noise: number): number;
  hashValues(type: number, values: Address, size: number, seed: bigint): bigint;
  packChannels(
    width: number,
    planes: Address,
    channels: number,
    pixels: number,
    blocks: Address,
  ): void;
  unpackChannels(
    width: number,
    blocks: Address,
    channels: number,
    pixels: number,
    planes: Address,
  ): void;
  selectStep(
    type: number,
    values: Address,
    outer: number,
    count: number,
    inner: number,
    first: number,
    total: number,
    smallest: boolean,
    k: number,
    state: Address,
    indices: Address,
  ): void;
  writeCaffeRows(
    values: Address,
    indices: Address,
    slices: number,
    k: number,
    places: number,
    withValues: boolean,
    threshold: number,
    out: Address,
  ): void;
}
