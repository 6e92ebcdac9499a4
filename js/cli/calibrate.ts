import { createRequire } from 'node:module';
import { join } from 'node:path';
import { onnxEvaluator } from '../api/onnx-evaluator.js';
import { type TuneOptions, tune } from '../api/tune.js';
import { unsupported } from '../base/errors.js';
import type { Files } from '../base/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import { readWholeFile } from '../node/file-input.js';
import { listFiles } from '../node/model-paths.js';

/** From the user's project, or from beside this package. Only the web build takes external data from memory. */
function loadRuntime(severalFiles: boolean): object {
  const names = ['onnxruntime-node', 'onnxruntime-web'];
  for (const name of severalFiles ? names.reverse() : names) {
    for (const from of [join(process.cwd(), 'index.js'), import.meta.url]) {
      try {
        return createRequire(from)(name);
      } catch {
        // The next place may have it.
      }
    }
  }
  throw unsupported('--calibrate needs onnxruntime: run `npm install onnxruntime-web`');
}

export async function calibrate(
  path: string,
  samplesPath: string,
  options: Omit<TuneOptions, 'evaluate'>,
): Promise<Plan> {
  const samples = await readWholeFile(samplesPath, options);
  const files: Files<Uint8Array> = {};
  for (const [name, file] of listFiles(path, {}).paths)
    files[name] = await readWholeFile(file, options);
  const lone = files[''];
  const evaluate = await onnxEvaluator(loadRuntime(!lone), lone ?? files, samples);
  // Warnings come once, from the compression that follows.
  const quiet = { ...options, evaluate, onWarning: undefined };
  return lone ? tune(lone, quiet) : tune(files, quiet);
}
