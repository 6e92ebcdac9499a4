import { invalid, located } from '../base/errors.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import { closeFiles } from '../model/model-file.js';
import { readTensor } from '../model/read-tensor.js';
import { tensorsOf } from '../model/tensors.js';
import type { Tensor } from '../tensor/tensor.js';

export interface Model {
  names: string[];
  /** `UNSUPPORTED` for a type that Tensor lacks. */
  get(name: string): Promise<Tensor>;
  close(): Promise<void>;
}

/** The tensors of a model, plain or .tpz. Each is read when asked for, from only the frames that hold it. */
export async function openModel(
  input: Source | Files<Source>,
  options: JobOptions = {},
): Promise<Model> {
  checkJobOptions(options);
  const files = await openFiles(input, options);
  const tensors = new Map(tensorsOf(files).map((tensor) => [tensor.name, tensor]));
  let closed = false;
  return {
    names: [...tensors.keys()],
    async get(name) {
      options.signal?.throwIfAborted();
      const tensor = tensors.get(name);
      if (closed) throw invalid('the model is closed');
      if (!tensor) throw invalid(`the model has no tensor named "${name}"`);
      return readTensor(tensor).catch((error) =>
        Promise.reject(located(`tensor "${name}"`, error)),
      );
    },
    close() {
      closed = true;
      return closeFiles(files);
    },
  };
}
