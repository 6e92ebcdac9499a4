// The one model of an instance of the runtime: src/onnx reads it, and src/runtime runs it.

import { MIB, utf8 } from '../base/bytes.js';
import { codeOf, type DType } from '../base/dtype.js';
import type { OperatorTime, ValueMetadata } from './session-types.js';
import { WasmTensor } from './tensors.js';
import type { Address, Wasm } from './wasm.js';

const UNKNOWN_SIZE = 2 ** 53;
// Chunks pass through this much of wasm memory, which then stays in cache.
const STAGED_BYTES = MIB / 4;

const jsonAt = <T>(wasm: Wasm, outcome: number): T => JSON.parse(wasm.textAt(wasm.check(outcome)));

/** As src/ops/operator.h describes them. */
export const listOperators = (wasm: Wasm) =>
  jsonAt<Record<'domain' | 'name' | 'signature' | 'attributes', string>[]>(
    wasm,
    wasm.kernels._listOperators(),
  );

export class SessionEngine {
  constructor(readonly wasm: Wasm) {}

  /** Without `keepsData`, the model can be checked but not run. */
  begin(size = UNKNOWN_SIZE, keepsData = true): void {
    this.wasm.check(this.wasm.kernels._beginModel(size, Number(keepsData)));
  }

  read(bytes: Uint8Array): void {
    this.#stage(bytes, (at, size) => this.wasm.kernels._readModel(at, size));
  }

  /** How many of the next bytes the caller must now leave out. */
  skip(): number {
    return this.wasm.kernels._skipInModel();
  }

  /** Returns the paths of its external data. */
  end(): string[] {
    return jsonAt(this.wasm, this.wasm.kernels._endModel());
  }

  /** Throws what `start` would for a model that can't run, but needs no weights. */
  check(): void {
    this.wasm.check(this.wasm.kernels._checkModel());
  }

  readExternal(file: number, bytes: Uint8Array): void {
    this.#stage(bytes, (at, size) => this.wasm.kernels._readExternalData(file, at, size));
  }

  start(skippedPasses: string): [inputs: ValueMetadata[], outputs: ValueMetadata[]] {
    const seed = Math.floor(Math.random() * 2 ** 53);
    return this.wasm.scope((wasm) =>
      jsonAt(wasm, wasm.kernels._startSession(wasm.put(utf8(`${skippedPasses}\0`)), seed)),
    );
  }

  feed(input: number, tensor: WasmTensor, declared: DType): void {
    this.wasm.check(this.wasm.kernels._feedSession(input, tensor.handle, codeOf(declared)));
  }

  /** Returns false where a Loop has taken that long. The next call goes on from there. */
  run(milliseconds: number): boolean {
    return this.wasm.check(this.wasm.kernels._runSession(milliseconds)) === 1;
  }

  output(index: number): WasmTensor {
    return new WasmTensor(this.wasm, this.wasm.kernels._outputOfSession(index));
  }

  reset(): void {
    this.wasm.kernels._resetSession();
  }

  /** Whether `earlier` is the very memory of `later`, or of its first positions along axis 2. */
  extends(later: WasmTensor, earlier: WasmTensor): boolean {
    return Boolean(this.wasm.kernels._extendsCache(later.handle, earlier.handle));
  }

  startProfile(): void {
    this.wasm.kernels._startProfile();
  }

  /** The slowest first. */
  endProfile(): OperatorTime[] {
    type Stored = Omit<OperatorTime, 'milliseconds'> & { microseconds: number };
    return jsonAt<Stored[]>(this.wasm, this.wasm.kernels._endProfile())
      .map(({ microseconds, ...rest }) => ({ ...rest, milliseconds: microseconds / 1000 }))
      .sort((a, b) => b.milliseconds - a.milliseconds);
  }

  #stage(bytes: Uint8Array, take: (at: Address, size: number) => number): void {
    this.wasm.scope((wasm) => {
      const place = wasm.allocate(STAGED_BYTES);
      for (let at = 0; at < bytes.length; at += STAGED_BYTES) {
        const part = bytes.subarray(at, at + STAGED_BYTES);
        wasm.heap.set(part, place);
        wasm.check(take(place, part.length));
      }
    });
  }
}
