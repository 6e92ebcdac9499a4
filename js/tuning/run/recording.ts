// Records what an app feeds a model's graphs. Samples are the simplest app: one run an episode.

import { bytesOf, sum, utf8 } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { checksumOf } from '../../engine/decoder.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import { plainAnswerOf } from './answers.js';
import type { Graphs } from './graphs.js';
import type { Player } from './player.js';
import type { Session, Values } from './runtime.js';
import { checkRuntime } from './runtime.js';
import type { Samples } from './samples.js';
import { runsOf } from './samples.js';

/** The user's own code. `path` is a graph's path in the model. Each answer ends an episode: text, a label, numbers or JSON. */
export type App = (host: { session(path: string): Promise<Session> }) => AsyncIterable<unknown>;

/** `runtime` is the module of onnxruntime-web or onnxruntime-node. */
export type Inputs = { runtime: object } & (
  | { samples: Samples; app?: never }
  | { app: App; samples?: never }
);

/** An output of an earlier run of the same episode. */
export interface Link {
  run: number;
  output: string;
}

export interface Run {
  graph: string;
  feeds: Values;
  /** The further feeds. Caches are among them, and so take no memory. */
  links: Record<string, Link>;
  /** The outputs whose values the app took. A graph may give far more, such as all its attention. Absent for all. */
  read?: Set<string>;
}

export interface Episode {
  /** Among all, from 0. */
  number: number;
  runs: Run[];
  /** Absent for a sample. */
  answer?: { value: unknown };
  /** What the app took of each run, and how long the runs took. Whoever keeps the episode drops it. */
  seen?: { outputs: Values[]; milliseconds: number };
  /** Of its feeds. */
  hash: number;
  /** Set where an earlier one had the same. */
  isCopy: boolean;
  /** Calibration does not learn from it. A copy goes with its original. */
  isHeldOut: boolean;
}

type Take = Pick<Episode, 'runs' | 'answer' | 'seen'>;

export function checkInputs({ runtime, samples, app }: Inputs): void {
  checkRuntime(runtime);
  if (app !== undefined && samples !== undefined)
    throw invalid('samples and app exclude each other');
  if (app !== undefined && typeof app !== 'function') throw invalid('app must be a function');
}

export function hashOfTensor({ type, data, dims }: ForeignTensor, seed = 0n): bigint {
  const bytes = ArrayBuffer.isView(data) ? bytesOf(data) : utf8(JSON.stringify(data));
  return checksumOf(bytes, checksumOf(utf8(`${type} ${dims}`), seed));
}

/** Tokens stay the original's, even where a graph picks them itself. */
const mayBeLinked = ({ type, dims }: ForeignTensor) =>
  type.includes('float') && sizeOfShape(dims) > 0;

/** A copy, as its owner may fill the same array again. */
const copyOf = ({ type, data, dims }: ForeignTensor): ForeignTensor => ({
  type,
  data: (data as Float32Array).slice(),
  dims: [...dims],
});

function whenRead(tensor: ForeignTensor, note: () => void): void {
  const { data } = tensor;
  function get() {
    note();
    return data;
  }
  Object.defineProperties(tensor, { data: { get }, getData: { value: async () => get() } });
}

const fitsAny = (inputs: GraphInput[], { dims }: ForeignTensor) =>
  inputs.some(
    ({ shape }) =>
      !shape ||
      (shape.length === dims.length &&
        shape.every((size, i) => typeof size === 'string' || size === dims[i])),
  );

/** The runs of one episode. A feed is known for an earlier output by its content. */
class Recorder {
  readonly #runs: Run[] = [];
  readonly #outputs = new Map<bigint, Link>();
  readonly #seen = { outputs: [] as Values[], milliseconds: 0 };
  /** Outputs that the app has only handed on, as it does a cache. They need no hash to be known. */
  readonly #unread = new WeakMap<object, ForeignTensor & { link: Link }>();

  /** `inputs` are those of all graphs. */
  constructor(private readonly inputs: GraphInput[]) {}

  async run(graph: string, session: Session, given: Values): Promise<Values> {
    const run = { graph, feeds: {} as Values, links: {} as Run['links'], read: new Set<string>() };
    for (const [name, tensor] of Object.entries(given)) {
      const link =
        this.#unread.get(tensor)?.link ??
        (mayBeLinked(tensor) && this.#outputs.get(hashOfTensor(tensor)));
      if (link) run.links[name] = link;
      else run.feeds[name] = copyOf(tensor);
    }
    const start = performance.now();
    const outputs = await session.run(
      Object.fromEntries(
        Object.entries(given).map(([name, tensor]) => [name, this.#unread.get(tensor) ?? tensor]),
      ),
    );
    this.#seen.milliseconds += performance.now() - start;
    const place = this.#runs.push(run) - 1;
    const seen: Values = {};
    this.#seen.outputs.push(seen);
    for (const [output, tensor] of Object.entries(outputs)) {
      const { type, data, dims } = tensor;
      if (mayBeLinked(tensor) && fitsAny(this.inputs, tensor)) {
        this.#outputs.set(hashOfTensor(tensor), { run: place, output });
        this.#unread.set(tensor, { type, data, dims, link: { run: place, output } });
      }
      whenRead(tensor, () => {
        // From now on the app may change it.
        this.#unread.delete(tensor);
        run.read.add(output);
        seen[output] ??= copyOf({ type, data, dims });
      });
    }
    return outputs;
  }

  /** An app that seems to have read nothing has its own ways, and then all outputs count. */
  finish(): Pick<Take, 'runs' | 'seen'> {
    const hasRead = Boolean(this.#runs.at(-1)?.read?.size);
    const runs = this.#runs.map((run) => ({
      ...run,
      read: hasRead ? new Set(run.read) : undefined,
    }));
    return { runs, seen: hasRead ? this.#seen : undefined };
  }
}

/** The sessions that the app gets are the player's, so only that releases them. */
export async function* runApp(
  app: App,
  player: Player,
  run: (path: string, session: Session, feeds: Values) => Promise<Values>,
): AsyncGenerator<unknown> {
  async function session(path: string): Promise<Session> {
    const { session: own, inputs } = await player.graphAt(path);
    // An app makes its empty caches from these, and we know sizes that the runtime does not.
    const inputMetadata = own.inputMetadata?.map((input) => {
      const cache = inputs.find(({ name, role }) => name === input.name && role === 'cache');
      return cache ? { ...input, shape: cache.shape } : input;
    });
    return { ...own, inputMetadata, run: (feeds) => run(path, own, feeds), async release() {} };
  }
  const answers = app({ session });
  if (!(Symbol.asyncIterator in Object(answers)))
    throw invalid('app must yield its answers, as an async generator does');
  yield* answers;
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
    count++;
    yield { runs, answer, seen };
  }
  if (count === 0) throw invalid('the app gave no answer: it must yield one for each input');
}

async function* takesOfSamples(
  samples: Samples,
  graphs: Graphs,
  options: JobOptions,
): AsyncGenerator<Take> {
  const { path, inputs } = await graphs.outline(graphs.onlyPath);
  for await (const values of runsOf(samples, inputs, options)) {
    const feeds = Object.fromEntries(
      Object.entries(values).map(([name, tensor]) => [name, copyOf(tensor)]),
    );
    yield { runs: [{ graph: path, feeds, links: {} }] };
  }
}

/** Every eighth distinct one is held out, from the second on. More would leave few samples too little to fit. */
const isHeldOutPlace = (place: number) => place % 8 === 1;

/** `player` has the original's sessions. */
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
    const feeds = take.runs.flatMap((run) =>
      Object.keys(run.feeds)
        .sort()
        .map((name) => run.feeds[name]),
    );
    const hash = Number(
      BigInt.asUintN(
        53,
        feeds.reduce((seed, tensor) => hashOfTensor(tensor, seed), 0n),
      ),
    );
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
