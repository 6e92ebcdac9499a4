import { copyRows, inRuns, PIECE_BYTES, type Rows } from '../engine/pieces.js';
import { withWasm } from '../engine/wasm.js';
import { checkInteger, invalid } from '../errors.js';
import { bytesOf } from '../io/bytes.js';
import { shapeText } from './shape.js';
import { Tensor, type TensorLike, toTensor } from './tensor.js';

/** Copies between [n, c, h, w] and [n, ceil(c / 4), h, w, 4], in either direction. */
function convert(planar: Tensor, packed: Tensor, toPacked: boolean): void {
  const [batch, channels, height, width] = planar.shape;
  const { itemSize } = planar;
  const [planes, blocks] = [bytesOf(planar.data), bytesOf(packed.data)];
  const planeBytes = height * width * itemSize;
  const bandBytes = Math.min(planeBytes, PIECE_BYTES / 4);
  withWasm((wasm) => {
    const [inPlanes, inBlocks] = [wasm.allocate(PIECE_BYTES), wasm.allocate(PIECE_BYTES)];
    const convertPiece = (n: number, first: number, count: number, at: number, bytes: number) => {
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
      inRuns(channels, 4 * Math.floor(PIECE_BYTES / 4 / bandBytes), (first, count) =>
        inRuns(planeBytes, bandBytes, (at, bytes) => convertPiece(n, first, count, at, bytes)),
      );
    }
  });
}

/** [n, c, h, w] to [n, ceil(c / 4), h, w, 4], padded with zeros. */
export function toNC4HW4(input: TensorLike): Tensor {
  const planar = toTensor('input', input);
  if (planar.ndim !== 4)
    throw invalid(`input must be [n, c, h, w], not ${shapeText(planar.shape)}`);
  const packed = Tensor.zeros(planar.dtype, [
    ...planar.shape.with(1, Math.ceil(planar.shape[1] / 4)),
    4,
  ]);
  convert(planar, packed, true);
  return packed;
}

export function fromNC4HW4(input: TensorLike, channels: number): Tensor {
  const packed = toTensor('input', input);
  const { shape } = packed;
  if (shape.length !== 5 || shape[4] !== 4)
    throw invalid(`input must be [n, blocks, h, w, 4], not ${shapeText(shape)}`);
  checkInteger('channels', channels, Math.max(0, 4 * shape[1] - 3), 4 * shape[1]);
  const planar = Tensor.zeros(packed.dtype, shape.slice(0, 4).with(1, channels));
  convert(planar, packed, false);
  return planar;
}
