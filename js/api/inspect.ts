import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import { describeModel, type ModelInfo } from '../model/describe.js';
import type { ModelInput } from '../model/inputs.js';
import { closeFiles } from '../model/model-file.js';

/** Lists the tensors of a model, plain or .tpz, and reads no more of it than that takes. */
export function inspect(input: Source | Files<Source>, options?: JobOptions): Promise<ModelInfo>;
/** @internal */
export function inspect(input: ModelInput, options?: JobOptions): Promise<ModelInfo>;
export async function inspect(input: ModelInput, options: JobOptions = {}): Promise<ModelInfo> {
  checkJobOptions(options);
  const files = await openFiles(input, options);
  await closeFiles(files);
  return describeModel(files);
}
