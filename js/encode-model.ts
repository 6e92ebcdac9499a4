import { isTpz } from './container/layout.js';
import { init } from './engine/init.js';
import { MIB } from './io/bytes.js';
import type { Input } from './io/input.js';
import { sizeOf } from './io/reader.js';
import { checkLossyOptions, chooseSteps } from './lossy/choose-steps.js';
import { type FileChunk, Passes } from './lossy/passes.js';
import type { Plan } from './lossy/plan.js';
import { describeModel, type ModelInfo } from './model/describe.js';
import { closeFiles, type ModelFile } from './model/model-file.js';
import { type OpenFile, readModel } from './model/read-model.js';
import type { JobOptions } from './options.js';

export interface CompressOptions extends JobOptions {
  /** Mean stored bits per quantized weight, steps and tables counted. What stays exact comes on top. */
  bits?: number;
  /** Or: the size of the whole output. */
  targetBytes?: number;
  /** Or: what `tune` found. With none of the three, compression is lossless. */
  plan?: Plan;
  /** Globs of tensor names or file paths that stay exact. */
  keep?: string[];
}

export interface EncodeModelOptions extends CompressOptions {
  /** The largest part, in bytes. */
  split?: number;
  /** Keeps a stream from being read to its end before the first frame is written. */
  streaming?: boolean;
  /** Files that only tell where the tensors are, and are not written. */
  context?: Map<string, Input>;
}

// A stream that ends within this gives the very bytes that a file of known size gives.
const LOOK_AHEAD = 8 * MIB;

export async function openForEncoding(
  inputs: Map<string, Input>,
  options: EncodeModelOptions,
): Promise<ModelFile[]> {
  options.signal?.throwIfAborted();
  await init();
  const opened: OpenFile[] = [];
  try {
    for (const [path, input] of [...inputs, ...(options.context ?? [])]) {
      const { source } = await input.open(options);
      opened.push({ path, name: input.place.name, source });
      await (options.streaming ? source.read(LOOK_AHEAD, 0) : sizeOf(source));
      if (inputs.has(path) && isTpz(await source.read(0, 4))) {
        options.onWarning?.({
          code: 'ALREADY_COMPRESSED',
          message: `${path || 'the input'} is a .tpz already`,
        });
      }
    }
    const files = await readModel(opened, {
      async find(path, from) {
        const input = options.context?.get(from.path)?.place.beside?.(path);
        if (!input) return undefined;
        opened.push({ path, source: (await input.open(options)).source });
        return opened.at(-1);
      },
      report({ warning: code, error: { message } }, path) {
        if (!inputs.has(path)) return;
        options.onWarning?.({
          code,
          message:
            code === 'MALFORMED' ? `${message}; it is stored exactly, as plain bytes` : message,
        });
      },
    });
    await closeFiles(files.filter(({ path }) => !inputs.has(path)));
    return files.filter(({ path }) => inputs.has(path));
  } catch (error) {
    await closeFiles(opened);
    throw error;
  }
}

/** Yields the .tpz of each file in turn, and returns what `inspect` would say of them. */
export async function* encodeModel(
  inputs: Map<string, Input>,
  options: EncodeModelOptions,
): AsyncGenerator<FileChunk, ModelInfo> {
  const lossy = checkLossyOptions(options, ['bits', 'targetBytes', 'plan']);
  const files = await openForEncoding(inputs, {
    ...options,
    streaming: options.streaming && !lossy,
  });
  try {
    const passes = new Passes(files, options);
    const steps = await chooseSteps(passes, options);
    return describeModel(yield* passes.final(steps));
  } finally {
    await closeFiles(files);
  }
}

export async function encodeInto(
  write: (chunk: FileChunk) => unknown,
  inputs: Map<string, Input>,
  options: EncodeModelOptions,
): Promise<ModelInfo> {
  const chunks = encodeModel(inputs, options);
  try {
    for (;;) {
      const next = await chunks.next();
      if (next.done) return next.value;
      await write(next.value);
    }
  } catch (error) {
    await chunks.throw(error).catch(() => {});
    throw error;
  }
}
