// Finds what each tensor was in the base: by name, and then by shape and likeness, as names change.
import { groupBy } from '../../base/collections.js';
import { differenceOf } from '../../engine/values.js';
import { breathe } from '../../io/platform.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { meanOf } from '../octaves.js';

export interface Matchable {
  name: string;
  shape: number[];
  /** Only tensors of one kind can match. */
  kind: string;
  read(first: number, count: number): Promise<Float32Array | undefined>;
}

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
  if (!values?.length) return undefined;
  const mean = meanOf(values);
  return { values, variance: meanOf(values.map((value) => (value - mean) * (value - mean))) };
}

function distance(a: Sketch | undefined, b: Sketch | undefined): number {
  if (!a || a.values.length !== b?.values.length) return Infinity;
  const { noise } = differenceOf(asFloats(a.values), asFloats(b.values));
  return noise && noise / a.values.length / (a.variance + b.variance);
}

/** Both lists are in the order of their files. */
export async function matchTensors<New extends Matchable, Old extends Matchable>(
  tensors: New[],
  olds: Old[],
  signal?: AbortSignal,
): Promise<Map<New, Old>> {
  const keyOf = ({ kind, shape }: Matchable) => `${kind} ${shape}`;
  const byShape = groupBy(olds, keyOf);
  const byName = new Map(olds.map((old) => [`${keyOf(old)} ${old.name}`, old]));
  const wanted = new Set(tensors.map(keyOf));
  const sketches = new Map<Old, Sketch | undefined>();
  for (const old of olds) if (wanted.has(keyOf(old))) sketches.set(old, await sketchOf(old));

  const matches = new Map<New, Old>();
  for (const [key, alike] of groupBy(tensors, keyOf)) {
    const candidates = byShape.get(key) ?? [];
    for (const [place, tensor] of candidates.length > 0 ? alike.entries() : []) {
      await breathe(signal);
      const sketch = await sketchOf(tensor);
      const namesake = byName.get(`${key} ${tensor.name}`);
      let best = {
        old: namesake,
        distance: namesake ? distance(sketch, sketches.get(namesake)) : Infinity,
      };
      const first = Math.max(0, Math.min(place - MOST_TRIED / 2, candidates.length - MOST_TRIED));
      for (const old of best.distance < RELATED || !sketch
        ? []
        : candidates.slice(first, first + MOST_TRIED)) {
        const own = distance(sketch, sketches.get(old));
        if (own < RELATED && !(own >= best.distance)) best = { old, distance: own };
      }
      if (best.old) matches.set(tensor, best.old);
    }
  }
  return matches;
}
