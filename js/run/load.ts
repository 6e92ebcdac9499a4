// Streams a model, plain or as a .tpz, into the runtime. No file is ever whole in JavaScript.

import { corrupt, invalid, ioError, located, overLimit } from '../base/errors.js';
import { forSideInput, type Source } from '../base/options.js';
import { isTpz } from '../container/records.js';
import { StreamReader } from '../container/stream-reader.js';
import type { SessionEngine } from '../engine/session.js';
import { throughCache } from '../fetch/through-cache.js';
import { describeImpostor } from '../io/impostors.js';
import { Input, toInput } from '../io/input.js';
import { breathe, nodeModule } from '../io/platform.js';
import { blobSource } from '../io/reader.js';
import { chunksOf } from '../io/streams.js';
import { startOverIfChanged } from '../io/trouble.js';
import { checkReference } from '../model/paths.js';
import type { SessionOptions } from './options.js';

// Enough of a web page or a Git LFS pointer to tell.
const [HEAD_BYTES, ENOUGH_OF_HEAD] = [512, 64];

function pathInput(path: string, getModule: NonNullable<typeof nodeModule>): Input {
  const { basename, dirname, join } = getModule('node:path');
  async function open() {
    const fs = getModule('node:fs');
    // openAsBlob does not say what went wrong.
    await fs.promises
      .access(path)
      .catch((cause) => Promise.reject(ioError(`reading ${path} failed`, cause)));
    return { source: blobSource((await fs.openAsBlob(path)) as Blob) };
  }
  return new Input(open, {
    name: basename(path),
    withSuffix: (suffix) => pathInput(path + suffix, getModule),
    beside: (relative) => pathInput(join(dirname(path), relative), getModule),
  });
}

/** In Node, what is no web address is a path, as for onnxruntime. */
function inputOf(source: Source): Input {
  const name = typeof source === 'string' || source instanceof URL ? String(source) : undefined;
  if (!nodeModule || name === undefined || globalThis.location || /^(https?|data|blob):/.test(name))
    return toInput(source);
  return pathInput(
    name.startsWith('file:') ? nodeModule('node:url').fileURLToPath(name) : name,
    nodeModule,
  );
}

const hasTpzName = ({ place }: Input) => /\.tpz(\.from-[\da-f]+)?$/i.test(place.name ?? '');

interface OpenFile {
  isPacked: boolean;
  size?: number;
  /** Each is good until the next. */
  chunks: AsyncIterable<Uint8Array>;
  close(): Promise<unknown>;
}

async function openPacked(input: Input, options: SessionOptions): Promise<OpenFile> {
  const reader = await StreamReader.open(input, options);
  async function* chunks() {
    for await (const { bytes } of reader.restore({ reusesBuffers: true })) yield bytes;
  }
  return {
    isPacked: true,
    size: reader.header.length,
    chunks: chunks(),
    close: () => reader.close(),
  };
}

async function openFile(
  input: Input,
  isPacked: boolean,
  options: SessionOptions,
): Promise<OpenFile> {
  if (isPacked) return openPacked(input, options);
  const opened = await input.open(options);
  const { source, expectedSize = source.size } = opened;
  const head = await source.read(0, HEAD_BYTES, ENOUGH_OF_HEAD);
  if (isTpz(head)) return openPacked(new Input(async () => opened, input.place), options);
  const impostor = describeImpostor(head);
  async function* chunks() {
    if (impostor) throw corrupt(impostor.message);
    let done = 0;
    for await (const chunk of chunksOf(source)) {
      yield chunk;
      done += chunk.length;
      options.onProgress?.({ done, total: expectedSize });
      await breathe(options.signal);
    }
  }
  return {
    isPacked: false,
    size: source.size,
    chunks: chunks(),
    close: async () => source.close?.(),
  };
}

class Loader {
  /** Of all files, restored. */
  bytes = 0;

  constructor(
    private readonly starting: Promise<SessionEngine>,
    private readonly options: SessionOptions,
  ) {}

  async load(
    model: ModelFile,
    externalFile: (path: string, isPacked: boolean) => Promise<ModelFile>,
  ): Promise<SessionEngine> {
    const isPacked = await this.#pour(model, this.options, (engine, size) => {
      engine.begin(size);
      return (chunk) => engine.read(chunk);
    });
    const engine = await this.starting;
    const paths = engine.end();
    // Before the weights are downloaded.
    if (paths.length > 0) engine.check();
    for (const [i, path] of paths.entries()) {
      const options = { ...forSideInput(this.options), onProgress: this.options.onProgress };
      await externalFile(path, isPacked)
        .then((file) => this.#pour(file, options, () => (chunk) => engine.readExternal(i, chunk)))
        .catch((error) => Promise.reject(located(path, error)));
    }
    return engine;
  }

  /** Returns whether the file was a .tpz. */
  async #pour(
    { input, isPacked }: ModelFile,
    options: SessionOptions,
    begin: (engine: SessionEngine, size?: number) => (chunk: Uint8Array) => void,
  ): Promise<boolean> {
    const { maxOutputBytes = Infinity } = this.options;
    const file = await openFile(input, isPacked, options);
    try {
      const take = begin(await this.starting, file.size);
      const before = this.bytes;
      for await (const chunk of file.chunks) {
        this.bytes += chunk.length;
        if (Math.max(this.bytes, before + (file.size ?? 0)) > maxOutputBytes)
          throw overLimit(`the model has over ${maxOutputBytes} bytes, which is maxOutputBytes`);
        take(chunk);
      }
      return file.isPacked;
    } finally {
      await file.close();
    }
  }
}

interface ModelFile {
  input: Input;
  /** By its name. Otherwise its first bytes tell. */
  isPacked: boolean;
}

async function modelFileOf(input: Input, options: SessionOptions): Promise<ModelFile> {
  const isPacked = hasTpzName(input);
  return { input: await throughCache(input, options, isPacked), isPacked };
}

function externalInput(
  model: Input,
  path: string,
  isPacked: boolean,
  { externalData = [] }: SessionOptions,
): Input {
  const plainly = (name: string) => name.replace(/^(\.\/)+/, '');
  const given = externalData.find(
    (file) => plainly(typeof file === 'string' ? file : file.path) === plainly(path),
  );
  if (given) return inputOf(typeof given === 'string' ? given : given.data);
  const beside = model.place.beside?.(checkReference(path) + (isPacked ? '.tpz' : ''));
  if (beside) return beside;
  throw invalid(
    'the model has its weights in this file: pass it in externalData, or give the model as a URL',
  );
}

/** The wasm starts while the download does. Returns the engine with the whole model read, and its size. */
export async function loadModel(
  source: Source,
  options: SessionOptions,
  startEngine: () => Promise<SessionEngine>,
): Promise<{ engine: SessionEngine; bytes: number }> {
  const input = inputOf(source);
  const files = new Map<Input | string, Promise<ModelFile>>();
  // An attempt that starts over meets the same inputs, which know what failed.
  const fileFor = (key: Input | string, of: () => Input) => {
    const file = files.get(key) ?? (async () => modelFileOf(of(), options))();
    files.set(key, file);
    return file;
  };
  return startOverIfChanged(async () => {
    const starting = startEngine();
    starting.catch(() => {}); // Awaited once the download is under way too.
    const loader = new Loader(starting, options);
    const engine = await loader.load(await fileFor(input, () => input), (path, isPacked) =>
      fileFor(path, () => externalInput(input, path, isPacked, options)),
    );
    return { engine, bytes: loader.bytes };
  });
}
