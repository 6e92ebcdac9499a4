// The lowest format version that can read a file. It goes into the header, before any frame.
import { KIB, MIB } from '../../base/bytes.js';
import { FRAME } from '../../container/records.js';
import type { Piece } from '../../engine/elements.js';
import type { ModelFile } from '../../model/model-file.js';
import { type CutFrame, type Cutting, cutFrames, readFrames } from '../cut.js';
import { encodeFrame } from '../frame.js';

const MOST_TRIALS = 4;
// Of a stream whose size is not known.
const LOOK_AHEAD = 8 * MIB;

const isLargeCodes = ({ element, size }: Piece) =>
  ['int8', 'uint8', 'record'].includes(element) && size >= 8 * KIB;

/** A few of the frames with weights that are quantized already, from all over the file. */
function trialsIn(file: ModelFile, cutting: Cutting): CutFrame[] {
  const frames: CutFrame[] = [];
  for (const frame of cutFrames(file, cutting)) {
    if (frame.offset >= (file.source.size ?? LOOK_AHEAD)) break;
    if (frame.pieces.some(isLargeCodes)) frames.push(frame);
  }
  return frames.filter((_, i) => i % Math.ceil(frames.length / MOST_TRIALS) === 0);
}

export async function versionFor(file: ModelFile, cutting: Cutting): Promise<number> {
  const { copies, treatments } = cutting;
  if (file.regions.some((region) => copies.of.has(region) || treatments.get(region)?.version === 2))
    return 2;
  if (
    file.regions.every(
      ({ tensor, length }) => length < 8 * KIB || /^b?float(16|32|64)$/.test(tensor.dtype),
    )
  )
    return 1;
  for await (const { bytes, offset, pieces } of readFrames(file, trialsIn(file, cutting))) {
    const sizeIn = (version: number) =>
      encodeFrame.run(bytes, { version, kind: FRAME, offset, pieces }).bytes.length;
    if (sizeIn(2) < sizeIn(1)) return 2;
  }
  return 1;
}
