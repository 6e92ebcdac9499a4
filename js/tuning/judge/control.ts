// The control: a model that was ruined on purpose. A measure that passes it can't be trusted.

import { groupBy } from '../../base/collections.js';
import { invalid } from '../../base/errors.js';
import { FEWEST_VALUES, hasWeightType } from '../../encoder/analyse/reasons.js';
import type { Splice } from '../../io/spliced-source.js';
import { splicedSource } from '../../io/spliced-source.js';
import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { tensorsOf } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';

const isRuined = ({ entry, regions }: ModelTensor) =>
  hasWeightType(entry) &&
  entry.isWeight !== false &&
  !entry.storage?.encoding &&
  sizeOfShape(entry.shape) >= FEWEST_VALUES &&
  entry.shape.length > 1 &&
  regions.length === 1;

/** Each weight keeps its values, and has them in other places. Undefined for a model without weights. */
export function ruined(files: readonly ModelFile[]): ModelFile[] | undefined {
  const weights = groupBy(tensorsOf(files).filter(isRuined), ({ regions }) => regions[0].file);
  if (weights.size === 0) return undefined;
  return files.map((file) => {
    const splices: Splice[] = [];
    let at = 0;
    for (const {
      entry,
      regions: [
        {
          region: { offset, length },
        },
      ],
    } of weights.get(file) ?? []) {
      if (offset < at) continue; // Another name for bytes that were moved already.
      const count = sizeOfShape(entry.shape);
      // An odd number of places, which is no whole number of rows in any usual shape.
      const moved = (length / count) * (2 * Math.floor(0.309 * count) + 1);
      splices.push(
        { offset: at, length: offset - at },
        { offset: offset + moved, length: length - moved },
        { offset, length: moved },
      );
      at = offset + length;
    }
    splices.push({ offset: at, length: (file.source.size ?? 0) - at });
    return { ...file, source: splicedSource(file.source, splices) };
  });
}

/** `errorOf` measures as the search or the gate does. A ruined model that can't even run has not passed. */
export async function runControl(
  files: readonly ModelFile[],
  limit: number,
  errorOf: (files: ModelFile[]) => Promise<number>,
  signal?: AbortSignal,
): Promise<void> {
  const control = ruined(files);
  const error = await (control && errorOf(control).catch(() => Infinity));
  signal?.throwIfAborted();
  if (error === undefined || !(error <= limit)) return;
  throw invalid(
    `these samples can't tell a good model from a ruined one: with all its weights shuffled, the error is ${Number(error.toPrecision(3))}, which passes too. Give samples on which the weights matter, or allow less`,
  );
}
