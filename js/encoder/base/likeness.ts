// Finds what each tensor was in the base: by name, and then by shape and likeness, as names change.

import { groupBy } from '../../base/collections.js';
import { meanOf } from '../../engine/lines.js';
import { differenceOf } from '../../engine/values.js';
import { breathe } from '../../io/platform.js';
import { sizeOfShape } from '../../tensor/shape.js';

export interface Matchable {
  name: string;
  shape: number[];
  /** Only tensors of one kind can match. */
  kind: string;
  read(first: number, count: number): Promise<Float32Array | undefined>;
}

// More values tell relatives apart no better, and each is read for every tensor.
const SKETCHED_VALUES = 512;
// Unrelated tensors are about 1 apart, and a fine-tuned one 0.02 from what it was.
const RELATED = 0.5;
// Among very many of one shape, only those at about the same place are tried.
const MOST_TRIED = 256;

const asFloats = (data: Float32Array) => ({ data, dtype: 'float32' as const });

interface Sketch {
  values: Float32Array;
  variance: number;
}

async function sketchOf({ shape, read }: Matchable): Promise<Sketch | undefined> {
  const values = await read(
    Math.max(0, Math.floor((sizeOfShape(shape) - SKETCHED_VALUES) / 2)),
    SKETCHED_VALUES,
  );
  return values?.length ? sketchFrom(values) : undefined;
}

function sketchFrom(values: Float32Array): Sketch {
  const mean = meanOf(values);
  return { values, variance: meanOf(values.map((value) => (value - mean) * (value - mean))) };
}

function distance(a: Sketch | undefined, b: Sketch | undefined): number {
  if (!a || a.values.length !== b?.values.length) return Infinity;
  const { noise } = differenceOf(asFloats(a.values), asFloats(b.values));
  return noise && noise / a.values.length / (a.variance + b.variance);
}

/** Whether two stretches of values could be versions of each other. */
export const areRelated = (a: Float32Array, b: Float32Array) =>
  distance(sketchFrom(a), sketchFrom(b)) < RELATED;

/** Both lists are in the order of their files. */
export async function matchTensors<New extends Matchable, Old extends Matchable>(
  tensors: New[],
  olds: Old[],
  signal?: AbortSignal,
): Promise<Map<New, Old>> {
  const keyOf = ({ kind, shape }: Matchable) => `${kind} ${shape}`;
  const byShape = groupBy(olds, keyOf);
  const matches = new Map<New, Old>();
  for (const [key, alike] of groupBy(tensors, keyOf)) {
    const candidates = byShape.get(key);
    if (!candidates) continue;
    const byName = new Map(candidates.map((old) => [old.name, old]));
    const sketches = new Map<Old, Sketch | undefined>();
    for (const old of candidates) sketches.set(old, await sketchOf(old));

    for (const [place, tensor] of alike.entries()) {
      await breathe(signal);
      const sketch = await sketchOf(tensor);
      const distanceTo = (old?: Old) => distance(sketch, old && sketches.get(old));
      let match = byName.get(tensor.name);
      if (sketch && !(distanceTo(match) < RELATED)) {
        const first = Math.max(0, Math.min(place - MOST_TRIED / 2, candidates.length - MOST_TRIED));
        const tried = candidates.slice(first, first + MOST_TRIED);
        const distances = tried.map(distanceTo);
        const least = Math.min(...distances.filter((one) => one < RELATED));
        match = tried[distances.indexOf(least)] ?? match;
      }
      if (match) matches.set(tensor, match);
    }
  }
  return matches;
}
