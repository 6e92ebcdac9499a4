import type { WindowRun } from '../engine/layers.js';
import type { Address, Kept } from '../engine/wasm.js';

/** A layer's weights in wasm memory, as each unit and each range of its outputs needs them. */
export class PackedWeights {
  readonly #kept = new Map<string, Kept>();

  keptFor(key: string): Kept | undefined {
    return this.#kept.get(key);
  }

  /** `weights` are those of the run's outputs. */
  addressFor(key: string, run: WindowRun, weights: Float32Array): Address {
    const known = this.#kept.get(key);
    if (known?.wasm === run.wasm) return known.address;
    const kept = run.wasm.keep(run.packedBytes);
    try {
      run.pack(weights, kept.address);
    } catch (error) {
      kept.release();
      throw error;
    }
    known?.release();
    this.#kept.set(key, kept);
    return kept.address;
  }

  release(): void {
    for (const kept of this.#kept.values()) kept.release();
    this.#kept.clear();
  }
}
