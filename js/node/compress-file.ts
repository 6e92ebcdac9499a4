import { basename, join } from 'node:path';
import { SMALLEST_PART } from '../container/writer.js';
import { type CompressOptions, encodeInto } from '../encode-model.js';
import { checkInteger } from '../errors.js';
import type { ModelInfo } from '../model/describe.js';
import { pathOf } from './file-input.js';
import { listFiles, modelsBeside } from './model-paths.js';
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
  const from = pathOf('input', input);
  const listing = await listFiles(from, options);
  const lone = listing.inputs.get('');
  const context = lone && (await modelsBeside(from));
  // A model beside it knows the file by name.
  const inputs = lone && context?.size ? new Map([[basename(from), lone]]) : listing.inputs;
  const outputOf = (path: string, part = 0) =>
    (lone ? target : join(target, `${path}.tpz`)) + (part ? `.${part}` : '');
  const outputs = [...inputs.keys()].map((path) => outputOf(path));
  return writeStaged({ inputs: listing.paths, outputs, overwrite }, (staged) =>
    encodeInto(({ path, part, bytes }) => staged.write(outputOf(path, part), bytes), inputs, {
      ...options,
      context,
    }),
  );
}
