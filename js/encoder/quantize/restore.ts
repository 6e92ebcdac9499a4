// What a file will decode to, without coding it.

import { HeldFrames } from '../../container/copies.js';
import type { Piece } from '../../engine/elements.js';
import { withWasm } from '../../engine/wasm.js';
import { breathe } from '../../io/platform.js';
import type { ModelFile } from '../../model/model-file.js';
import { cutFrames, readFrames } from '../pieces/frames.js';
import type { Cutting } from '../pieces/treatment.js';
import { quantizeFrame } from './quantize-frame.js';

export function restoredFrame(original: Uint8Array, pieces: Piece[]): Uint8Array {
  if (!pieces.some(({ step }) => step)) return original;
  return withWasm((wasm) => {
    const { address, size } = quantizeFrame(wasm, original, pieces).restored;
    return wasm.view(address, size).slice();
  });
}

export async function* restoredFrames(
  file: ModelFile,
  cutting: Cutting,
  signal?: AbortSignal,
): AsyncGenerator<{ offset: number; bytes: Uint8Array }> {
  const held = new HeldFrames();
  for await (const frame of readFrames(file, cutFrames(file, cutting))) {
    await breathe(signal);
    const { offset, size, copy } = frame;
    const bytes = copy
      ? held.fill(new Uint8Array(size), copy)
      : restoredFrame(frame.bytes, frame.pieces);
    if (frame.isHeld) held.add(offset, bytes);
    yield { offset, bytes };
  }
}
