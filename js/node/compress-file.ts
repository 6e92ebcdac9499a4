import { basename, join } from 'node:path';
import { checkInteger, invalid } from '../base/errors.js';
import { checkJobOptions } from '../base/options.js';
import { encodeModel } from '../encoder/encode-model.js';
import type { CompressOptions } from '../encoder/options.js';
import { drain, START_OVER } from '../encoder/passes.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import type { ModelInfo } from '../model/describe.js';
import { filesUnder, isOurs, partsBeside } from './earlier-output.js';
import { fileInput, pathOf, statIfAny } from './file-input.js';
import { listFiles, modelsBeside } from './model-paths.js';
import { isWrittenInPlace, type Staging, writeStaged } from './staged-output.js';

export interface CompressFileOptions extends CompressOptions {
  /** Default: true. */
  overwrite?: boolean;
  /** Writes parts of at most this many bytes: `x.tpz`, `x.tpz.1`, and so on. */
  split?: number;
  /** @internal Further files that the job has read, by path or descriptor. */
  alsoRead?: (string | number)[];
}

/** A folder may hold other models' files, so they count as stale only if this run replaces some. */
function staleIn(folder: string, outputs: string[]) {
  const ours = filesUnder(folder).filter(isOurs);
  return outputs.some((output) => statIfAny(output) && isOurs(output))
    ? { removable: ours, others: [] }
    : { removable: [], others: ours };
}

/** Compresses a file to a file, or a folder to a folder with one .tpz for each file. */
export async function compressFile(
  input: string | URL,
  output: string | URL,
  options: CompressFileOptions = {},
): Promise<ModelInfo> {
  checkJobOptions(options);
  const { overwrite = true, split, alsoRead = [] } = options;
  const [from, target] = [pathOf('input', input), pathOf('output', output)];
  if (split !== undefined) checkInteger('split', split, SMALLEST_PART);
  const listing = listFiles(from, options);
  const lone = listing.inputs.get('');
  if (split && lone && isWrittenInPlace(target))
    throw invalid(`split needs an output file, and ${target} is none`);
  const beside = lone ? modelsBeside(from) : [];
  const context = new Map(beside.map((path) => [basename(path), fileInput(path)]));
  // A model beside it knows the file by name.
  const inputs = lone && context.size > 0 ? new Map([[basename(from), lone]]) : listing.inputs;
  const origins = new Map<string, string | undefined>();
  const outputOf = (path: string, part = 0) => {
    const name = (lone ? target : join(target, `${path}.tpz`)) + (part ? `.${part}` : '');
    origins.set(name, listing.paths.get(lone ? '' : path));
    return name;
  };
  const outputs = [...inputs.keys()].map((path) => outputOf(path));
  const staging: Staging = {
    ...options,
    inputs: [...listing.paths.values(), ...beside, ...alsoRead],
    outputs,
    outputFolder: lone ? undefined : target,
    overwrite,
    originOf: (path) => origins.get(path),
    findStale: () =>
      lone ? { removable: partsBeside(target), others: [] } : staleIn(target, outputs),
  };
  const canStartOver = !outputs.some(isWrittenInPlace);
  return writeStaged(staging, (staged) =>
    drain(encodeModel(inputs, { ...options, context, canStartOver }), (chunk) =>
      chunk === START_OVER
        ? staged.discard()
        : staged.write(outputOf(chunk.path, chunk.part), chunk.bytes),
    ),
  );
}
