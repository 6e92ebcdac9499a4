import { openModel, type Tensor } from 'tensorpress';
import { type Context, type Model, withoutPacked } from './context';

const BINS = 120;
const MAP_SIDE = 96;
const MOST_SAMPLED = 2e5;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** Undefined for a tensor that is gone, or of a type that Tensor lacks. */
async function tensorIn(
  files: Model,
  name: string,
  signal: AbortSignal,
): Promise<Tensor | undefined> {
  const model = await openModel(files, { signal });
  if (!model.names.includes(name)) return undefined;
  return model
    .get(name)
    .catch((error) => (error.code === 'UNSUPPORTED' ? undefined : Promise.reject(error)));
}

/** Each bin's middle and count, without the outermost values. A constant has one bin. */
function histogramOf(sorted: Float32Array): number[][] {
  const at = (share: number) => sorted[Math.floor(share * (sorted.length - 1))] ?? 0;
  const [low, high] = at(0.002) < at(0.998) ? [at(0.002), at(0.998)] : [at(0), at(1)];
  if (low === high) return [[low, sorted.length]];
  const width = (high - low) / BINS;
  const bins = Array.from({ length: BINS + 1 }, (_, i) => [low + i * width, 0]);
  for (const value of sorted)
    if (value >= low && value <= high) bins[Math.round((value - low) / width)][1]++;
  return bins;
}

/** A histogram, and the top left corner of weights and errors. Null if there are none to show. */
export async function lookInto(
  { files, packed, name }: { files: Model; packed: Model; name: string },
  { signal }: Context,
) {
  const tensor = await tensorIn(withoutPacked(files), name, signal);
  if (!tensor?.size) return null;
  const after = await tensorIn(packed, name, signal);
  const values = tensor.cast('float32').data;
  const restored =
    after && (after.dtype === tensor.dtype || after.dtype === 'float16')
      ? after.cast('float32').data
      : undefined;
  const rows = tensor.ndim > 1 ? tensor.shape[0] : 1;
  // Even steps could meet only one of a kernel's taps. Those of the golden ratio have no period.
  const placeOf = (i: number) =>
    values.length > MOST_SAMPLED ? Math.floor(((i * GOLDEN_RATIO) % 1) * values.length) : i;
  const sample = Float32Array.from(
    { length: Math.min(values.length, MOST_SAMPLED) },
    (_, i) => values[placeOf(i)],
  )
    .filter(Number.isFinite)
    .sort();

  const columns = values.length / rows;
  const across = Math.min(columns, MAP_SIDE);
  const corner = (valueAt: (i: number) => number) => ({
    width: across,
    values: Float32Array.from({ length: across * Math.min(rows, MAP_SIDE / 2) }, (_, i) =>
      valueAt(Math.floor(i / across) * columns + (i % across)),
    ),
  });
  return {
    bins: histogramOf(sample),
    weights: corner((i) => values[i]),
    errors: restored && corner((i) => restored[i] - values[i]),
  };
}
