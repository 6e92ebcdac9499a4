import { join } from 'node:path';
import { SMALLEST_PART } from '../container/writer.js';
import { checkInteger } from '../errors.js';
import type { ModelInfo } from '../model/describe.js';
import { type CompressOptions, encodeInto } from '../model/encode-model.js';
import { pathOf } from './file-input.js';
import { listFiles } from './model-paths.js';
import { writeStaged } from './staged-output.js';

export interface CompressFileOptions extends CompressOptions {
  /** Default: true. */
  overwrite?: boolean;
  /** Writes parts of at most this many bytes: `x.tpz`, `x.tpz.1`, and so on. */
  split?: number;
}

/** Compresses a file to a file, or a folder to a folder with one .tpz for each file. */
export async function compressFile(
  input: string | URL,
  output: string | URL,
  options: CompressFileOptions = {},
): Promise<ModelInfo> {
  const { overwrite = true, split } = options;
  const target = pathOf('output', output);
  if (split !== undefined) checkInteger('split', split, SMALLEST_PART);
  const { inputs, paths } = await listFiles(pathOf('input', input), options);
  const outputOf = (path: string, part = 0) =>
    (path ? join(target, `${path}.tpz`) : target) + (part ? `.${part}` : '');
  const outputs = [...inputs.keys()].map((path) => outputOf(path));
  return writeStaged({ inputs: paths, outputs, overwrite }, (staged) =>
    encodeInto(
      ({ path, part, bytes }) => staged.write(outputOf(path, part), bytes),
      inputs,
      options,
    ),
  );
}
