import { withWasm } from '../engine/wasm.js';
import { corrupt, located } from '../errors.js';
import type { Task } from '../threads/task.js';
import { type Head, INDEX } from './layout.js';

export interface FrameArgs extends Head {
  /** Where the frame's bytes lie in the original, or in the index. */
  offset: number;
}

export const decodeFrame: Task<FrameArgs, { bytes: Uint8Array }> = {
  name: 'decode',
  run: (frame, { kind, size, offset, checksum }, into) =>
    withWasm((wasm) => {
      const { kernels } = wasm;
      const out = wasm.allocate(size);
      try {
        wasm.check(kernels.decodeFrame(wasm.put(frame), frame.length, out, size));
        if (kernels.checksum(out, size, BigInt(offset)) !== checksum)
          throw corrupt('its checksum does not match');
      } catch (error) {
        throw located(kind === INDEX ? 'the index' : `the frame for byte ${offset}`, error);
      }
      into?.set(wasm.view(out, size));
      return { bytes: into ?? wasm.view(out, size).slice() };
    }),
};
