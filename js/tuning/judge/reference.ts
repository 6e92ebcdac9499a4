// What the original gives on the episodes that candidates are judged on.

import { MIB, sum } from '../../base/bytes.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Episode } from '../run/episode.js';
import { bytesIn } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import { Player } from '../run/player.js';
import type { RuntimeOptions, Values } from '../run/runtime.js';
import type { Layouts } from './float-meter.js';

export interface Expectation {
  episode: Episode;
  /** For each run, the outputs that count. */
  results: Values[];
  milliseconds: number;
}

export interface Reference {
  graphs: Graphs;
  expectations: Iterable<Expectation> | AsyncIterable<Expectation>;
  layouts: Layouts;
  /** Globs of the outputs that count. Default: all. */
  outputs?: string[];
}

export type KeptReference = Reference & { expectations: Expectation[] };

// A search keeps the original's outputs, up to these. More episodes make it slower, and surer.
const [MOST_EPISODES, MOST_BYTES] = [256, 384 * MIB];

export const isCacheOutput = (name: string) => /(^|:)present/.test(name);

/** What an app feeds into a later run is judged by what that gives. */
export async function* expectationsOf(
  episodes: Iterable<Episode> | AsyncIterable<Episode>,
  player: Player,
): AsyncGenerator<Expectation> {
  const fedOn = new Set<string>();
  for await (const { seen, ...episode } of episodes) {
    const { runs, answer } = episode;
    for (const { run, output } of runs.flatMap(({ links }) => Object.values(links)))
      fedOn.add(`${runs[run].graph}:${output}`);
    const expectation: Expectation = {
      episode,
      results: [],
      milliseconds: seen?.milliseconds ?? 0,
    };
    for await (const { outputs, milliseconds } of seen?.outputs.map((outputs) => ({
      outputs,
      milliseconds: 0,
    })) ?? player.play(episode)) {
      const { graph, read } = runs[expectation.results.length];
      const all = Object.entries(outputs).filter(([name]) => read?.has(name) ?? true);
      const final = all.filter(
        ([name]) => !answer || !(isCacheOutput(name) || fedOn.has(`${graph}:${name}`)),
      );
      // A loop that feeds all of its outputs back, as one that removes noise does, ends with its result.
      const isLast = expectation.results.length === runs.length - 1;
      expectation.results.push(Object.fromEntries(final.length === 0 && isLast ? all : final));
      expectation.milliseconds += milliseconds;
    }
    yield expectation;
  }
}

// As a classifier with a few labels gives.
const FEW_VALUES = 16;

/** Whether an episode shows so little of an error that it takes many to measure one. */
export const hasFewOutputValues = ({ expectations: [{ results }] }: KeptReference) =>
  sum(results.flatMap(Object.values), ({ dims }) => sizeOfShape(dims)) <= FEW_VALUES;

/** For judging many candidates. It takes the first of the episodes that it has room for. */
export async function keptReference(
  graphs: Graphs,
  episodes: Iterable<Episode> | AsyncIterable<Episode>,
  options: RuntimeOptions,
  most = MOST_EPISODES,
): Promise<KeptReference> {
  const player = Player.of(graphs, options);
  const expectations: Expectation[] = [];
  let bytes = 0;
  try {
    for await (const expectation of expectationsOf(episodes, player)) {
      bytes += sum(expectation.results, bytesIn);
      if (expectations.push(expectation) >= most || bytes > MOST_BYTES) break;
    }
  } finally {
    await player.release();
  }
  expectations.sort((a, b) => a.episode.number - b.episode.number);
  return { graphs, expectations, layouts: new Map() };
}
