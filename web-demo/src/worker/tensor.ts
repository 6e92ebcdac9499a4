import { openModel } from 'tensorpress';
import type { Context, Model } from './context';

const BINS = 120;
const MAP_SIDE = 96;

async function valuesOf(files: Model, name: string, signal: AbortSignal) {
  const tensor = await (await openModel(files, { signal })).get(name);
  return {
    values: tensor.cast('float32').data as Float32Array,
    rows: tensor.ndim > 1 ? tensor.shape[0] : 1,
  };
}

/** A histogram over the middle of the values, and the top left corner of weights and errors. */
export async function lookInto(
  { original, packed, name }: { original: Model; packed: Model; name: string },
  { signal }: Context,
) {
  const [{ values, rows }, restored] = [
    await valuesOf(original, name, signal),
    await valuesOf(packed, name, signal),
  ];
  if (values.length === 0) throw new Error('it is empty');
  const stride = Math.ceil(values.length / 2e5);
  const sample = Float32Array.from({ length: values.length / stride }, (_, i) => values[i * stride])
    .filter(Number.isFinite)
    .sort();
  const [low = 0, high = 0] = [0.002, 0.998].map(
    (share) => sample[Math.floor(share * sample.length)],
  );
  const width = (high - low) / BINS || 1;
  const bins = Array.from({ length: BINS + 1 }, (_, i) => [low + (i + 0.5) * width, 0]);
  for (const value of sample)
    if (value >= low && value <= high) bins[Math.floor((value - low) / width)][1]++;

  const columns = values.length / rows;
  const across = Math.min(columns, MAP_SIDE);
  const corner = (valueAt: (i: number) => number) => ({
    width: across,
    values: Float32Array.from({ length: across * Math.min(rows, MAP_SIDE / 2) }, (_, i) =>
      valueAt(Math.floor(i / across) * columns + (i % across)),
    ),
  });
  return {
    bins,
    weights: corner((i) => values[i]),
    errors: corner((i) => restored.values[i] - values[i]),
  };
}
