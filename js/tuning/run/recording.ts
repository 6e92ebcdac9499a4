// Turns samples, or an app, into episodes: the runs that lead to each answer, ready to be played again.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { plainAnswerOf } from './answers.js';
import { type App, runApp } from './app.js';
import type { Graphs } from './graphs.js';
import { isHeldOutPlace } from './hold-out.js';
import type { Player } from './player.js';
import { copyOf, hashOfRuns, Recorder, type Run } from './recorder.js';
import type { Values } from './runtime.js';
import { checkRuntime } from './runtime.js';
import type { Samples } from './samples.js';
import { runsOf } from './samples.js';

/** `runtime` is the module of onnxruntime-web or onnxruntime-node. */
export type Inputs = { runtime: object } & (
  | { samples: Samples; app?: never }
  | { app: App; samples?: never }
);

export interface Episode {
  /** Among all, from 0. */
  number: number;
  /** For a message: its file, its line or its number. */
  name: string;
  runs: Run[];
  /** Absent for a sample. */
  answer?: { value: unknown };
  /** The outputs that the app read in each run, which spare a judge running the original again. */
  seen?: { outputs: Values[]; milliseconds: number };
  /** Of its feeds. */
  hash: number;
  /** Set where an earlier one had the same. */
  isCopy: boolean;
  /** Calibration does not learn from it. A copy goes with its original. */
  isHeldOut: boolean;
  /** Set for a shifted copy of a sample. */
  isShifted?: true;
}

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

export const bytesIn = (values: Values) =>
  sum(Object.values(values), ({ data }) => (data as Float32Array).byteLength ?? 0);

export const graphsIn = (episodes: readonly Episode[]) => [
  ...new Set(episodes.flatMap(({ runs }) => runs.map(({ graph }) => graph))),
];
