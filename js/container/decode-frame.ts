import { corrupt, located } from '../base/errors.js';
import { restoreFrame } from '../engine/decoder.js';
import { withWasm } from '../engine/wasm.js';
import type { Task } from '../threads/task.js';
import { type Head, INDEX } from './records.js';

export interface FrameArgs extends Head {
  /** Where the frame's bytes lie in the original, or in the index. */
  offset: number;
  /** For a change: the bytes that it stands on. */
  base?: Uint8Array;
}

export const decodeFrame: Task<FrameArgs, { bytes: Uint8Array }> = {
  name: 'decode',
  run: (frame, { kind, size, offset, checksum, base }, into) =>
    withWasm((wasm) => {
      try {
        const restored = restoreFrame(wasm, frame, size, base);
        if (restored.checksum(BigInt(offset)) !== checksum)
          throw corrupt('its checksum does not match');
        into?.set(restored.bytes);
        return { bytes: into ?? restored.bytes.slice() };
      } catch (error) {
        throw located(kind === INDEX ? 'the index' : `the frame for byte ${offset}`, error);
      }
    }),
};
