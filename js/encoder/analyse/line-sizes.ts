// The sizes of a whole tensor's rows and columns, from its pieces.

import type { Execution } from '../../base/options.js';
import type { Piece } from '../../engine/elements.js';
import type { LineSizes } from '../../engine/lines.js';
import { largerOf, measureLines, sumsOf } from '../../engine/lines.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { runInOrder } from '../../threads/run-in-order.js';
import type { Task } from '../../threads/task.js';
import type { MatrixView } from '../pieces/matrix.js';
import { placeOf, readPieces } from '../pieces/pieces.js';

export const measurePiece: Task<
  { piece: Piece; clips: boolean },
  LineSizes & { bytes: Uint8Array }
> = {
  name: 'measure',
  run: (bytes, { piece, clips }) => ({
    ...measureLines(bytes, piece, clips),
    bytes: new Uint8Array(),
  }),
};

/** Joins `part` with what `whole` has from `first` on. */
export function mergeInto(
  whole: Float32Array,
  first: number,
  part: Float32Array,
  join: typeof sumsOf,
): void {
  whole.set(join(whole.subarray(first, first + part.length), part), first);
}

/** Rows that no frame holds whole keep a size of 0. With `clips`, outliers count for little. */
export async function lineSizesOf(
  tensor: ModelTensor,
  view: MatrixView,
  clips: boolean,
  work: Execution,
): Promise<LineSizes> {
  const { columns, matrices } = view;
  const rows = sizeOfShape(tensor.entry.shape) / columns;
  const sizes = {
    rowSizes: new Float32Array(rows),
    rowPeaks: new Float32Array(rows),
    columnPeaks: new Float32Array(matrices * columns),
    columnSizes: new Float32Array(matrices * columns),
    columnSums: new Float32Array(matrices * columns),
  };
  async function* jobs() {
    for await (const { piece, bytes } of readPieces(tensor, { ...view, breaks: [] }))
      if (piece.columns) yield { bytes, args: { piece, clips } };
  }
  for await (const [{ args }, found] of runInOrder(measurePiece, jobs(), work)) {
    const { firstRow, firstColumn } = placeOf(args.piece, tensor.entry, view);
    sizes.rowSizes.set(found.rowSizes, firstRow);
    sizes.rowPeaks.set(found.rowPeaks, firstRow);
    mergeInto(sizes.columnPeaks, firstColumn, found.columnPeaks, largerOf);
    mergeInto(sizes.columnSizes, firstColumn, found.columnSizes, sumsOf);
    mergeInto(sizes.columnSums, firstColumn, found.columnSums, sumsOf);
  }
  return sizes;
}
