// Records the runs of one episode. A feed that is an earlier run's output, as a key-value cache is,
// is recorded as a link to that output. It then takes no memory, and a candidate gets its own.

import { bytesOf, utf8 } from '../../base/bytes.js';
import { checksumOf } from '../../engine/decoder.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Session, Values } from './runtime.js';

/** An output of an earlier run of the same episode. */
export interface Link {
  run: number;
  output: string;
}

export interface Run {
  graph: string;
  feeds: Values;
  /** The further feeds. */
  links: Record<string, Link>;
  /** The outputs whose values the app took. A graph may give far more, such as all its attention. Absent for all. */
  read?: Set<string>;
}

export function hashOfTensor({ type, data, dims }: ForeignTensor, seed = 0n): bigint {
  const bytes = ArrayBuffer.isView(data) ? bytesOf(data) : utf8(JSON.stringify(data));
  return checksumOf(bytes, checksumOf(utf8(`${type} ${dims}`), seed));
}

export function hashOfRuns(runs: readonly Run[]): number {
  const feeds = runs.flatMap((run) =>
    Object.keys(run.feeds)
      .sort()
      .map((name) => run.feeds[name]),
  );
  const hash = feeds.reduce((seed, tensor) => hashOfTensor(tensor, seed), 0n);
  return Number(BigInt.asUintN(53, hash));
}

/** Its owner may fill the same array again. */
export const copyOf = ({ type, data, dims }: ForeignTensor): ForeignTensor => ({
  type,
  data: (data as Float32Array).slice(),
  dims: [...dims],
});

/** Only floats are linked. Tokens stay the original's, even where a graph picks them itself. */
const mayBeLinked = ({ type, dims }: ForeignTensor) =>
  type.includes('float') && sizeOfShape(dims) > 0;

const fits = ({ shape }: GraphInput, { dims }: ForeignTensor) =>
  !shape ||
  (shape.length === dims.length &&
    shape.every((size, i) => typeof size === 'string' || size === dims[i]));

/** Calls `onRead` whenever the app asks for the tensor's values. */
function watchReads(tensor: ForeignTensor, onRead: () => void): void {
  const { data } = tensor;
  function get() {
    onRead();
    return data;
  }
  Object.defineProperties(tensor, { data: { get }, getData: { value: async () => get() } });
}

export class Recorder {
  readonly #runs: Run[] = [];
  readonly #seen = { outputs: [] as Values[], milliseconds: 0 };
  /** Finds an output that the app has copied into a tensor of its own. */
  readonly #linksByHash = new Map<bigint, Link>();
  /** Finds an output that the app has handed on unread, without hashing it. The value is not watched. */
  readonly #unread = new WeakMap<object, ForeignTensor & { link: Link }>();

  /** `inputs` are those of all graphs. */
  constructor(private readonly inputs: GraphInput[]) {}

  async run(graph: string, session: Session, given: Values): Promise<Values> {
    const run = { graph, feeds: {} as Values, links: {} as Run['links'], read: new Set<string>() };
    for (const [name, tensor] of Object.entries(given)) {
      const link = this.#linkTo(tensor);
      if (link) run.links[name] = link;
      else run.feeds[name] = copyOf(tensor);
    }
    // The runtime's own reads are not the app's.
    const feeds = Object.entries(given).map(([name, tensor]) => [
      name,
      this.#unread.get(tensor) ?? tensor,
    ]);
    const start = performance.now();
    const outputs = await session.run(Object.fromEntries(feeds));
    this.#seen.milliseconds += performance.now() - start;
    this.#seen.outputs.push({});
    this.#runs.push(run);
    for (const [output, tensor] of Object.entries(outputs))
      this.#follow(tensor, { run: this.#runs.length - 1, output });
    return outputs;
  }

  /** An app that seems to have read nothing has its own ways, and then all outputs count. */
  finish() {
    const hasRead = Boolean(this.#runs.at(-1)?.read?.size);
    const runs = this.#runs.map((run) => ({
      ...run,
      read: hasRead ? new Set(run.read) : undefined,
    }));
    return { runs, seen: hasRead ? this.#seen : undefined };
  }

  #linkTo(feed: ForeignTensor): Link | undefined {
    const handedOn = this.#unread.get(feed)?.link;
    return handedOn ?? (mayBeLinked(feed) ? this.#linksByHash.get(hashOfTensor(feed)) : undefined);
  }

  /** Notes whether an output comes back as a feed, and whether the app reads it. */
  #follow(tensor: ForeignTensor, link: Link): void {
    const unwatched = { type: tensor.type, data: tensor.data, dims: tensor.dims };
    if (mayBeLinked(tensor) && this.inputs.some((input) => fits(input, tensor))) {
      this.#linksByHash.set(hashOfTensor(tensor), link);
      this.#unread.set(tensor, { ...unwatched, link });
    }
    watchReads(tensor, () => {
      // From now on the app may change it.
      this.#unread.delete(tensor);
      this.#runs[link.run].read?.add(link.output);
      this.#seen.outputs[link.run][link.output] ??= copyOf(unwatched);
    });
  }
}
