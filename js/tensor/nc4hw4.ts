import { checkInteger, invalid } from '../base/errors.js';
import { convertChannels } from '../engine/nc4hw4.js';
import { shapeText } from './shape.js';
import { Tensor, type TensorLike, toTensor } from './tensor.js';

/** [n, c, h, w] to [n, ceil(c / 4), h, w, 4], padded with zeros. */
export function toNC4HW4(input: TensorLike): Tensor {
  const planar = toTensor('input', input);
  if (planar.ndim !== 4)
    throw invalid(`input must be [n, c, h, w], not ${shapeText(planar.shape)}`);
  const packed = Tensor.zeros(planar.dtype, [
    ...planar.shape.with(1, Math.ceil(planar.shape[1] / 4)),
    4,
  ]);
  convertChannels(planar, packed, true);
  return packed;
}

export function fromNC4HW4(input: TensorLike, channels: number): Tensor {
  const packed = toTensor('input', input);
  const { shape } = packed;
  if (shape.length !== 5 || shape[4] !== 4)
    throw invalid(`input must be [n, blocks, h, w, 4], not ${shapeText(shape)}`);
  checkInteger('channels', channels, Math.max(0, 4 * shape[1] - 3), 4 * shape[1]);
  const planar = Tensor.zeros(packed.dtype, shape.slice(0, 4).with(1, channels));
  convertChannels(planar, packed, false);
  return planar;
}
