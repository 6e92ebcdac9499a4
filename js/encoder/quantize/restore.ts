// What a file will decode to, without coding it.

import type { Execution } from '../../base/options.js';
import { HeldFrames } from '../../container/copies.js';
import type { Piece } from '../../engine/elements.js';
import { withWasm } from '../../engine/wasm.js';
import type { ModelFile } from '../../model/model-file.js';
import { runInOrder } from '../../threads/run-in-order.js';
import type { Task } from '../../threads/task.js';
import { cutFrames, readFrames } from '../pieces/frames.js';
import type { Cutting } from '../pieces/treatment.js';
import { quantizeFrame, staysHere } from './quantize-frame.js';

export function restoredFrame(original: Uint8Array, pieces: Piece[]): Uint8Array {
  if (!pieces.some(({ step, earlier }) => step || earlier)) return original;
  return withWasm((wasm) => {
    const { address, size } = quantizeFrame(wasm, original, pieces).restored;
    return wasm.view(address, size).slice();
  });
}

export const quantizeAndRestore: Task<Piece[], { bytes: Uint8Array }> = {
  name: 'restore',
  run: (original, pieces) => ({ bytes: restoredFrame(original, pieces) }),
};

export async function* restoredFrames(
  file: ModelFile,
  cutting: Cutting,
  work: Execution,
): AsyncGenerator<{ offset: number; bytes: Uint8Array }> {
  const held = new HeldFrames();
  async function* jobs() {
    for await (const { bytes, pieces, offset, size, copy, isHeld } of readFrames(
      file,
      cutFrames(file, cutting),
    )) {
      const here = () =>
        copy
          ? { bytes: held.fill(new Uint8Array(size), copy) }
          : quantizeAndRestore.run(bytes, pieces);
      const isWorthSending = !copy && pieces.some(({ step }) => step) && !pieces.some(staysHere);
      yield { bytes, args: pieces, offset, isHeld, inTurn: isWorthSending ? undefined : here };
    }
  }
  for await (const [{ offset, isHeld }, { bytes }] of runInOrder(
    quantizeAndRestore,
    jobs(),
    work,
  )) {
    if (isHeld) held.add(offset, bytes);
    yield { offset, bytes };
  }
}
