import { bytesOf } from '../base/bytes.js';
import { BATCH_BYTES, copyRows, inRuns, type Rows } from './batches.js';
import { withWasm } from './wasm.js';

interface Values {
  shape: readonly number[];
  size: number;
  itemSize: number;
  data: ArrayBufferView;
}

/** Copies between [n, c, h, w] and [n, ceil(c / 4), h, w, 4], in either direction. */
export function convertChannels(planar: Values, packed: Values, toPacked: boolean): void {
  const [batch, channels, height, width] = planar.shape;
  const { itemSize } = planar;
  const [planes, blocks] = [bytesOf(planar.data), bytesOf(packed.data)];
  const planeBytes = height * width * itemSize;
  const bandBytes = Math.min(planeBytes, BATCH_BYTES / 4);
  withWasm((wasm) => {
    const [inPlanes, inBlocks] = [wasm.allocate(BATCH_BYTES), wasm.allocate(BATCH_BYTES)];
    const convertBatch = (n: number, first: number, count: number, at: number, bytes: number) => {
      const planeRows: [Rows, Rows] = [
        [planes, (n * channels + first) * planeBytes + at, planeBytes],
        [wasm.heap, inPlanes, bytes],
      ];
      const blockRows: [Rows, Rows] = [
        [blocks, (4 * n * packed.shape[1] + first) * planeBytes + 4 * at, 4 * planeBytes],
        [wasm.heap, inBlocks, 4 * bytes],
      ];
      if (toPacked) {
        copyRows(planeRows[0], planeRows[1], count, bytes);
        wasm.kernels.packChannels(itemSize, inPlanes, count, bytes / itemSize, inBlocks);
        copyRows(blockRows[1], blockRows[0], Math.ceil(count / 4), 4 * bytes);
      } else {
        copyRows(blockRows[0], blockRows[1], Math.ceil(count / 4), 4 * bytes);
        wasm.kernels.unpackChannels(itemSize, inBlocks, count, bytes / itemSize, inPlanes);
        copyRows(planeRows[1], planeRows[0], count, bytes);
      }
    };
    for (let n = 0; n < batch && planar.size > 0; n++) {
      inRuns(channels, 4 * Math.floor(BATCH_BYTES / 4 / bandBytes), (first, count) =>
        inRuns(planeBytes, bandBytes, (at, bytes) => convertBatch(n, first, count, at, bytes)),
      );
    }
  });
}
