// Stage 1: from inputs to files and the tensors in them.
import { MIB } from '../../base/bytes.js';
import type { JobOptions } from '../../base/options.js';
import { isTpz } from '../../container/records.js';
import { init } from '../../engine/init.js';
import type { Input } from '../../io/input.js';
import { sizeOf } from '../../io/reader.js';
import { closeFiles, type ModelFile } from '../../model/model-file.js';
import { type OpenFile, readModel } from '../../model/read-model.js';

export interface ReadOptions extends JobOptions {
  /** Keeps a stream from being read to its end before the first frame is written. */
  streaming?: boolean;
  /** Files that only tell where the tensors are, and are not written. */
  context?: Map<string, Input>;
}

// A stream that ends within this gives the very bytes that a file of known size gives.
const LOOK_AHEAD = 8 * MIB;

/** The other files that a model file names, relative to it. */
export async function filesNamedBy(input: Input, { signal }: JobOptions = {}): Promise<string[]> {
  const files = await read(new Map([['', input]]), { signal });
  await closeFiles(files);
  return files[0].refersTo;
}

export async function read(inputs: Map<string, Input>, options: ReadOptions): Promise<ModelFile[]> {
  const { context = new Map<string, Input>(), onWarning } = options;
  options.signal?.throwIfAborted();
  await init();
  const opened: OpenFile[] = [];
  async function open(path: string, input: Input): Promise<OpenFile> {
    const file = { path, name: input.place.name, source: (await input.open(options)).source };
    opened.push(file);
    await (options.streaming ? file.source.read(LOOK_AHEAD, 0) : sizeOf(file.source));
    if (inputs.has(path) && isTpz(await file.source.read(0, 4)))
      onWarning?.({
        code: 'ALREADY_COMPRESSED',
        message: `${path || 'the input'} is a .tpz already`,
      });
    return file;
  }
  try {
    for (const [path, input] of [...inputs, ...context]) await open(path, input);
    const files = await readModel(opened, {
      async find(path, from) {
        const input = context.get(from.path)?.place.beside?.(path);
        return input && open(path, input);
      },
      report({ warning: code, error: { message } }, path) {
        const outcome = code === 'MALFORMED' ? '; it is stored exactly, as plain bytes' : '';
        if (inputs.has(path)) onWarning?.({ code, message: message + outcome });
      },
    });
    await closeFiles(files.filter(({ path }) => !inputs.has(path)));
    return files.filter(({ path }) => inputs.has(path));
  } catch (error) {
    await closeFiles(opened);
    throw error;
  }
}
