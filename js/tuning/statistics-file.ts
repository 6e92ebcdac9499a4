// Writes statistics as docs/statistics.md lays them out.
import { bytesOf, concat, utf8 } from '../base/bytes.js';
import type { WeightStatistics } from '../encoder/analyse/statistics.js';
import type { ModelTensor } from '../model/tensors.js';
import { sizeOfShape } from '../tensor/shape.js';

type Entry = [key: string, shape: number[], values: Float32Array | Int32Array];

async function entriesOf(
  shape: number[],
  { outputAxis, covariance, count, heldOut, sensitivity, lookups }: WeightStatistics,
): Promise<Entry[]> {
  const inputs = sizeOfShape(shape) / shape[outputAxis ?? 0];
  const entries: Entry[] = [['shape', [shape.length], Int32Array.from(shape)]];
  const products = await covariance?.();
  if (outputAxis !== undefined) entries.push(['output_axis', [], Int32Array.of(outputAxis)]);
  if (products)
    entries.push(['covariance', products.length > inputs ? [inputs, inputs] : [inputs], products]);
  if (count) entries.push(['count', [], Float32Array.of(count)]);
  if (heldOut) entries.push(['held_out', [heldOut.length / inputs, inputs], heldOut]);
  if (sensitivity) entries.push(['sensitivity', [sensitivity.length], sensitivity]);
  if (lookups) entries.push(['lookups', [lookups.length], lookups]);
  return entries;
}

export async function writeStatistics(
  all: Map<ModelTensor, WeightStatistics>,
): Promise<Uint8Array<ArrayBuffer>> {
  const header: [string, object][] = [];
  const data: Uint8Array[] = [];
  let end = 0;
  for (const [{ name, entry }, statistics] of all) {
    for (const [key, shape, values] of await entriesOf(entry.shape, statistics)) {
      const dtype = values instanceof Int32Array ? 'I32' : 'F32';
      header.push([
        `${name}.${key}`,
        { dtype, shape, data_offsets: [end, end + values.byteLength] },
      ]);
      data.push(bytesOf(values));
      end += values.byteLength;
    }
  }
  const json = utf8(JSON.stringify(Object.fromEntries(header)));
  const padding = utf8(' '.repeat(-json.length & 7));
  return concat([
    bytesOf(BigUint64Array.of(BigInt(json.length + padding.length))),
    json,
    padding,
    ...data,
  ]);
}
