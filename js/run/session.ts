import { MIB } from '../base/bytes.js';
import { invalid, unsupported } from '../base/errors.js';
import type { Source } from '../base/options.js';
import { startRuntime } from '../engine/runtime.js';
import { SessionEngine } from '../engine/session.js';
import type { OperatorTime, ValueMetadata } from '../engine/session-types.js';
import { Team } from '../threads/team.js';
import { loadModel } from './load.js';
import {
  checkRunOptions,
  checkSessionOptions,
  type RunOptions,
  type SessionOptions,
  skippedPassesOf,
  threadsFor,
} from './options.js';
import { Runner } from './runner.js';
import type { Tensor, TensorLike } from './tensor.js';

// A smaller model gets its workers only once a run has shown that it could use them.
const [BYTES_WORTH_WORKERS, MS_WORTH_WORKERS] = [4 * MIB, 10];

type Feeds = Record<string, TensorLike>;
type Fetches = readonly string[] | Record<string, null>;

/** Ends the workers of sessions that were never released. Edge hosts have neither. */
let forgotten: FinalizationRegistry<Team> | undefined;

const listed = (names: readonly string[]) => names.map((name) => `"${name}"`).join(', ') || 'none';

/** As onnxruntime-web's. Each has its own wasm memory. */
export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  /** @internal transformers.js 3 frees a session through it. */
  readonly handler = { dispose: () => this.release() };
  #runner: Runner | undefined;
  #team: Team | undefined;
  /** Runs take their turns. */
  #last: Promise<unknown> = Promise.resolve();

  private constructor(
    engine: SessionEngine,
    readonly inputMetadata: readonly ValueMetadata[],
    readonly outputMetadata: readonly ValueMetadata[],
    private readonly threads: number,
  ) {
    this.inputNames = inputMetadata.map(({ name }) => name);
    this.outputNames = outputMetadata.map(({ name }) => name);
    this.#runner = new Runner(engine, inputMetadata, outputMetadata);
  }

  /** `model` is a .tpz or a plain ONNX model. In Node, a string may be a path. */
  static create(model: Source, options?: SessionOptions): Promise<InferenceSession>;
  static create(
    model: ArrayBuffer,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: Source,
    second: SessionOptions | number = {},
    third?: number | SessionOptions,
    fourth?: SessionOptions,
  ): Promise<InferenceSession> {
    if (typeof second === 'number') {
      const [length, options] = typeof third === 'object' ? [undefined, third] : [third, fourth];
      return InferenceSession.create(new Uint8Array(model as ArrayBuffer, second, length), options);
    }
    checkSessionOptions(second);
    const threads = threadsFor(second);
    const { engine, bytes } = await loadModel(
      model,
      second,
      async () => new SessionEngine(await startRuntime(threads > 1)),
    );
    const session = new InferenceSession(engine, ...engine.start(skippedPassesOf(second)), threads);
    if (bytes >= BYTES_WORTH_WORKERS) session.#startWorkers(engine);
    if (second.enableProfiling) session.startProfiling();
    return session;
  }

  /** The outputs are the caller's, and stay valid. `fetches` names those that are wanted. Default: all. */
  run(feeds: Feeds, options?: RunOptions): Promise<Record<string, Tensor>>;
  run(feeds: Feeds, fetches: Fetches, options?: RunOptions): Promise<Record<string, Tensor>>;
  async run(
    feeds: Feeds,
    second: Fetches | RunOptions = {},
    third?: RunOptions,
  ): Promise<Record<string, Tensor>> {
    const runner = this.#open();
    this.#checkNames(feeds);
    const hasFetches =
      Array.isArray(second) ||
      Object.keys(Object(second)).some((key) => this.outputNames.includes(key));
    const wanted = this.#placesOf(hasFetches ? (second as Fetches) : this.outputNames);
    const options = checkRunOptions(third ?? (hasFetches ? {} : (second as RunOptions)));
    // The caller may fill the same object again before this run has its turn.
    const own = { ...feeds };
    const running = this.#last.then(async () => {
      const start = performance.now();
      const outputs = await runner.run(own, wanted, options);
      if (performance.now() - start > MS_WORTH_WORKERS) this.#startWorkers(runner.engine);
      return outputs;
    });
    this.#last = running.then(
      () => {},
      () => {},
    );
    return running;
  }

  /** Gives its memory back, once the runs that were started have ended. */
  async release(): Promise<void> {
    const runner = this.#runner;
    this.#runner = undefined;
    await this.#last;
    runner?.close();
    this.#team?.close();
    this.#team = undefined;
    forgotten?.unregister(this);
  }

  startProfiling(): void {
    this.#open().engine.startProfile();
  }

  /** The time of the runs since `startProfiling`, by operator, the slowest first. */
  endProfiling(): OperatorTime[] {
    return this.#open().engine.endProfile();
  }

  #open(): Runner {
    if (this.#runner) return this.#runner;
    throw invalid('this session was released');
  }

  #startWorkers({ wasm }: SessionEngine): void {
    if (this.threads === 1 || this.#team) return;
    this.#team = new Team(wasm);
    this.#team.use(this.threads);
    forgotten ??= new FinalizationRegistry((team) => team.close());
    forgotten.register(this, this.#team, this);
  }

  #checkNames(feeds: Feeds): void {
    const { inputNames } = this;
    if (Object(feeds) !== feeds || Array.isArray(feeds))
      throw invalid(`feeds must be an object with a tensor for each input: ${listed(inputNames)}`);
    const names = Object.keys(feeds);
    const missing = this.inputMetadata.find(({ name }) => !Object.hasOwn(feeds, name));
    if (!missing && names.length === inputNames.length) return;
    const stray = names.find((name) => !inputNames.includes(name));
    if (stray !== undefined)
      throw invalid(`the model has no input "${stray}": it takes ${listed(inputNames)}`);
    throw invalid(
      `the input "${missing?.name}" is missing: it takes ${missing?.type} [${missing?.shape.map((size) => size || '?').join(', ')}]`,
    );
  }

  #placesOf(fetches: Fetches): number[] {
    if (fetches === this.outputNames) return [...this.outputNames.keys()];
    if (!Array.isArray(fetches) && Object.values(fetches).some(Boolean))
      throw unsupported('fetches must not bring their own tensors: give null for each');
    return (Array.isArray(fetches) ? fetches : Object.keys(fetches)).map((name) => {
      const place = this.outputNames.indexOf(name);
      if (place < 0)
        throw invalid(`the model has no output "${name}": it gives ${listed(this.outputNames)}`);
      return place;
    });
  }
}
