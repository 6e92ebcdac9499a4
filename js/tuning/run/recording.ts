// Turns samples, or an app, into episodes.

import { MIB, sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { plainAnswerOf } from './answers.js';
import { type App, runApp } from './app.js';
import { bytesIn, type Episode } from './episode.js';
import type { Graphs } from './graphs.js';
import { inEvenOrder, isHeldOutPlace, rankOf } from './hold-out.js';
import { Player } from './player.js';
import { copyOf, hashOfRuns, Recorder } from './recorder.js';
import { checkRuntime } from './runtime.js';
import type { Samples } from './samples.js';
import { runsOf } from './samples.js';

/** `runtime` is the module of onnxruntime-web or onnxruntime-node. Default: that of tensorpress/run. */
export type Inputs = { runtime?: object } & (
  | { samples: Samples; app?: never }
  | { app: App; samples?: never }
);

// The recording stays in memory, for each pass to play. This holds some 3,000 pictures, or 2,000 clips.
const MOST_RECORDED_BYTES = 2 * 1024 * MIB;

type Take = Pick<Episode, 'name' | 'runs' | 'answer' | 'seen'>;

export function checkInputs({ runtime, samples, app }: Inputs): void {
  checkRuntime(runtime);
  if (app !== undefined && samples !== undefined)
    throw invalid('samples and app exclude each other');
  if (app !== undefined && typeof app !== 'function') throw invalid('app must be a function');
}

async function* takesOfApp(app: App, graphs: Graphs, player: Player): AsyncGenerator<Take> {
  const inputs: GraphInput[] = [];
  for (const path of graphs.paths) inputs.push(...(await graphs.outline(path)).inputs);
  let recorder = new Recorder(inputs);
  let count = 0;
  for await (const value of runApp(app, player, (path, session, feeds) =>
    recorder.run(graphs.resolve(path), session, feeds),
  )) {
    const answer = { value: plainAnswerOf(value) };
    const { runs, seen } = recorder.finish();
    if (runs.length === 0)
      throw invalid(`answer ${count} of the app came with no run of a session that it got from us`);
    recorder = new Recorder(inputs);
    yield { name: `sample ${count++}`, runs, answer, seen };
  }
  if (count === 0) throw invalid('the app gave no answer: it must yield one for each input');
}

async function* takesOfSamples(
  samples: Samples,
  graphs: Graphs,
  options: JobOptions,
): AsyncGenerator<Take> {
  const { path, inputs } = await graphs.outline(graphs.onlyPath);
  for await (const { name, values } of runsOf(samples, inputs, options)) {
    const feeds = Object.fromEntries(
      Object.entries(values).map(([name, tensor]) => [name, copyOf(tensor)]),
    );
    yield { name, runs: [{ graph: path, feeds, links: {} }] };
  }
}

/** Numbers the episodes, and marks copies and those that are held out. `player` has the original's sessions. */
export async function* record(
  graphs: Graphs,
  player: Player,
  inputs: Inputs,
  options: JobOptions,
): AsyncGenerator<Episode> {
  const takes = inputs.app
    ? takesOfApp(inputs.app, graphs, player)
    : takesOfSamples(inputs.samples, graphs, options);
  const places = new Map<number, number>();
  let number = 0;
  for await (const take of takes) {
    const hash = hashOfRuns(take.runs);
    const place = places.get(hash);
    if (place === undefined) places.set(hash, places.size);
    yield {
      ...take,
      number: number++,
      hash,
      isCopy: place !== undefined,
      isHeldOut: isHeldOutPlace(place ?? places.size - 1),
    };
  }
}

/** In an order in which any first few are drawn evenly. */
export async function recordAll(
  graphs: Graphs,
  inputs: Inputs,
  options: JobOptions,
): Promise<Episode[]> {
  const player = Player.of(graphs, { runtime: inputs.runtime, signal: options.signal });
  const bytesOf = ({ runs }: Episode) => sum(runs, ({ feeds }) => bytesIn(feeds));
  let episodes: Episode[] = [];
  let [count, bytes, share] = [0, 0, 1];
  try {
    for await (const episode of record(graphs, player, inputs, options)) {
      options.onProgress?.({ done: ++count });
      if (rankOf(episode) >= share) continue;
      episodes.push({ ...episode, seen: undefined });
      bytes += bytesOf(episode);
      if (bytes <= MOST_RECORDED_BYTES) continue;
      share *= 0.9;
      episodes = episodes.filter((kept) => rankOf(kept) < share);
      bytes = sum(episodes, bytesOf);
    }
  } finally {
    await player.release();
  }
  if (episodes.length < count)
    options.onWarning?.({
      code: 'SAMPLE_CUT',
      message: `${episodes.length} of the ${count} samples are used, drawn evenly, as they take 2 GiB`,
    });
  return inEvenOrder(episodes);
}
