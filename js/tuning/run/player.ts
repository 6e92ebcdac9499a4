// Runs recorded episodes again. Each run gets the feeds that the original got, so a candidate never
// strays into another text. But what an earlier run gave is its own, so its errors carry on.

import { located } from '../../base/errors.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Episode } from './episode.js';
import { suitedFeeds } from './feeds.js';
import { filesToRun, type Graphs } from './graphs.js';
import type { Link } from './recorder.js';
import type { RuntimeOptions, Session, Values } from './runtime.js';
import { openSession } from './runtime.js';

/** What one run gave. */
export interface Played {
  outputs: Values;
  milliseconds: number;
}

export interface OpenGraph {
  session: Session;
  inputs: GraphInput[];
  /** Outputs to fetch beside those that the recording needs. */
  extras?: string[];
}

export class Player {
  readonly #open = new Map<string, Promise<OpenGraph>>();

  constructor(private readonly openGraph: (path: string) => Promise<OpenGraph>) {}

  static of(graphs: Graphs, options: RuntimeOptions): Player {
    return new Player(async (path) => {
      const graph = await graphs.load(path);
      return { session: await openSession(await filesToRun(graph), options), inputs: graph.inputs };
    });
  }

  graphAt(path: string): Promise<OpenGraph> {
    const opening = this.#open.get(path) ?? this.openGraph(path);
    this.#open.set(path, opening);
    return opening;
  }

  /** `known` gives a run's outputs where they need not be made again. */
  async *play(
    { runs, name: sample }: Episode,
    known?: (run: number) => Values | undefined,
  ): AsyncGenerator<Played> {
    const keyOf = ({ run, output }: Link) => `${run} ${output}`;
    const lastUses = new Map(
      runs.flatMap(({ links }, i) => Object.values(links).map((link) => [keyOf(link), i])),
    );
    const waiting = new Map<string, ForeignTensor>();
    for (const [i, { graph, feeds, links, read }] of runs.entries()) {
      const all = { ...feeds };
      for (const [name, link] of Object.entries(links))
        all[name] = waiting.get(keyOf(link)) as ForeignTensor;
      for (const link of Object.values(links))
        if (lastUses.get(keyOf(link)) === i) waiting.delete(keyOf(link));
      const isWanted = (output: string) =>
        !read || read.has(output) || lastUses.has(keyOf({ run: i, output }));
      const outputs = known?.(i);
      const played = outputs
        ? { outputs, milliseconds: 0 }
        : await this.#run(graph, all, sample, isWanted);
      for (const [output, tensor] of Object.entries(played.outputs))
        if (lastUses.has(keyOf({ run: i, output }))) waiting.set(keyOf({ run: i, output }), tensor);
      yield played;
    }
  }

  /** Its graphs are opened anew when they are next run. Default: all. */
  async release(paths = [...this.#open.keys()]): Promise<void> {
    for (const path of paths) {
      const opening = this.#open.get(path);
      this.#open.delete(path);
      await opening?.then(
        ({ session }) => session.release(),
        () => {},
      );
    }
  }

  async #run(
    path: string,
    feeds: Values,
    sample: string,
    isWanted: (output: string) => boolean,
  ): Promise<Played> {
    const { session, inputs, extras = [] } = await this.graphAt(path);
    const suited = suitedFeeds(feeds, inputs, sample);
    const fetches = [...new Set([...session.outputNames.filter(isWanted), ...extras])];
    const start = performance.now();
    const outputs = await session
      .run(suited, fetches.length > 0 ? fetches : undefined)
      .catch((error) => Promise.reject(located(sample, error)));
    return { outputs, milliseconds: performance.now() - start };
  }
}
