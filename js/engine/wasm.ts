// The one door to C++.
import { instantiate } from '#instance';
import type { MainModule } from '#kernels';
import { bytesOf, MIB, textOf } from '../base/bytes.js';
import { type ErrorCode, overLimit, TensorpressError } from '../base/errors.js';

import type { RuntimeExports } from './runtime-exports.js';

/** A position in wasm memory. */
export type Address = number;

/** The functions of bindings/. Each module has only its own. Emscripten declares those of the full one. */
export type Kernels = Omit<MainModule, 'wasmMemory'> &
  RuntimeExports & { wasmMemory: WebAssembly.Memory };

// In the order of Fault in src/base/status.h.
const FAULTS: ErrorCode[] = ['INVALID_ARGUMENT', 'UNSUPPORTED', 'CORRUPT', 'TRUNCATED', 'LIMIT'];
const LARGEST_ALLOCATION = 2047 * MIB;
// Wasm memory never shrinks, so an instance that has grown past this is replaced.
const RETIRE_ABOVE = 256 * MIB;

export class Wasm {
  readonly #scratch: (Address | { delete(): void })[] = [];
  #heap = new Uint8Array(0);

  constructor(
    readonly module: WebAssembly.Module,
    readonly kernels: Kernels,
  ) {}

  /** All of wasm memory. Any call into C++ may detach it. */
  get heap(): Uint8Array<ArrayBuffer> {
    const { buffer } = this.kernels.wasmMemory;
    if (this.#heap.buffer !== buffer) this.#heap = new Uint8Array(buffer);
    return this.#heap;
  }

  /** Runs `work`, and then frees what it allocated. */
  scope<T>(work: (wasm: Wasm) => T): T {
    const mark = this.#scratch.length;
    try {
      return work(this);
    } finally {
      for (const held of this.#scratch.splice(mark)) {
        if (typeof held === 'number') this.kernels._release(held);
        else held.delete();
      }
      // Layers keep their weights, which a new instance would need too.
      if (
        this === current &&
        this.heap.length > RETIRE_ABOVE + 2 * (this.kernels._bytesInTensors?.() ?? 0)
      )
        retire(this);
    }
  }

  /** Memory that lasts until the scope ends. */
  allocate(size: number): Address {
    const address = size <= LARGEST_ALLOCATION ? this.kernels._allocate(size || 1) >>> 0 : 0;
    if (address === 0) throw overLimit(`${size} bytes do not fit in the 2 GiB of wasm memory`);
    this.#scratch.push(address);
    return address;
  }

  /** A C++ object that lasts until the scope ends. */
  own<T extends { delete(): void }>(handle: T): T {
    this.#scratch.push(handle);
    return handle;
  }

  /** For a kernel that allocates for itself, and would trap where this throws. */
  ensureFree(size: number): void {
    this.scope(() => this.allocate(size));
  }

  put(data: ArrayBufferView): Address {
    const address = this.allocate(data.byteLength);
    this.heap.set(bytesOf(data), address);
    return address;
  }

  view(address: Address, size: number): Uint8Array<ArrayBuffer> {
    return this.heap.subarray(address, address + size);
  }

  /** It ends with a zero. */
  textAt(start: Address): string {
    return textOf(this.heap.subarray(start, this.heap.indexOf(0, start)));
  }

  check(outcome: number): number {
    if (outcome >= 0) return outcome;
    throw new TensorpressError(
      FAULTS[-outcome - 1],
      this.textAt(this.kernels._lastMessage() >>> 0),
    );
  }

  /** A view of what a kernel left in its output, given that kernel's outcome. */
  output(outcome: number): Uint8Array<ArrayBuffer> {
    const size = this.check(outcome);
    return this.view(this.kernels.outputAddress(), size);
  }
}

let current: Wasm | undefined;
let retiring: Wasm | undefined;

export async function start(module: WebAssembly.Module): Promise<void> {
  current = new Wasm(module, (await instantiate(module)) as Kernels);
}

/** Layers move to the new instance at their next run. */
function retire(wasm: Wasm): void {
  if (wasm === retiring) return;
  retiring = wasm;
  // If no new instance can be had, the large one goes on.
  void start(wasm.module)
    .catch(() => {})
    .then(() => {
      retiring = undefined;
    });
}

export function currentWasm(): Wasm {
  if (current) return current;
  throw new TensorpressError(
    'NOT_READY',
    'call `await init()` once before any synchronous function',
  );
}

export const withWasm = <T>(work: (wasm: Wasm) => T): T => currentWasm().scope(work);
