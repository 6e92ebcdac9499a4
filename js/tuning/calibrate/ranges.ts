// Measures how large each value gets that half precision could hold.

import { fingerprintOf, type Ranges } from '../../encoder/analyse/ranges.js';
import { floatValuesIn } from '../../encoder/lower/float16/floats.js';
import { floatsAround } from '../../encoder/lower/float16/operators.js';
import { type Graph, IR_WITH_DEFAULTS } from '../../formats/onnx/graph.js';
import { storedIn } from '../../formats/onnx/walk.js';
import { type Episode, graphsIn } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import { type Watching, watchValues } from '../run/watch.js';

/** By the fingerprint of a graph. All episodes count, held out or not: a range is no fit. */
export async function measureRanges(
  graphs: Graphs,
  episodes: readonly Episode[],
  options: Watching,
): Promise<Record<string, Ranges>> {
  const all = new Map<string, Map<string, number>>();
  const watched = new Map();
  for (const path of graphsIn(episodes)) {
    const { onnx } = await graphs.outline(path);
    const { graph: top = {} } = onnx;
    const peaks = all.get(fingerprintOf(top)) ?? new Map<string, number>();
    all.set(fingerprintOf(top), peaks);
    const floats = floatValuesIn(top);
    // The encoder reads a stored tensor itself, unless it is only the default of an input.
    for (const { name = '' } of storedIn(top))
      if (
        !top.inputs?.some((input) => input.name === name) ||
        Number(onnx.irVersion) < IR_WITH_DEFAULTS
      )
        floats.delete(name);
    function valuesOf({ nodes = [] }: Graph) {
      const around = nodes.flatMap((node) => Object.values(floatsAround(node) ?? {}).flat());
      return [...new Set(around)]
        .filter((name) => floats.has(name))
        .map((name) => [
          name,
          (peak: number) => peaks.set(name, Math.max(peak, peaks.get(name) ?? 0)),
        ]);
    }
    watched.set(path, { onnx, valuesOf, asPeaks: true });
  }
  await watchValues<(peak: number) => void>(graphs, watched, episodes, options, (note, { data }) =>
    note((data as Float32Array)[0]),
  );
  return Object.fromEntries([...all].map(([graph, peaks]) => [graph, Object.fromEntries(peaks)]));
}
