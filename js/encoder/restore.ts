// What a file will decode to, without coding it.
import { withWasm } from '../engine/wasm.js';
import { breathe } from '../io/platform.js';
import type { ModelFile } from '../model/model-file.js';
import { type Cutting, cutFrames, readFrames } from './cut.js';
import { quantize } from './quantize.js';

export async function* restoredFrames(
  file: ModelFile,
  cutting: Cutting,
  signal?: AbortSignal,
): AsyncGenerator<{ offset: number; bytes: Uint8Array }> {
  for await (const { offset, bytes, pieces } of readFrames(file, cutFrames(file, cutting))) {
    await breathe(signal);
    if (!pieces.some(({ step }) => step)) yield { offset, bytes };
    else {
      const restored = withWasm((wasm) => {
        const { address, size } = quantize(wasm, bytes, pieces).restored;
        return wasm.view(address, size).slice();
      });
      yield { offset, bytes: restored };
    }
  }
}
