// What a task ships of a Hugging Face folder, under the names by which transformers.js finds it.

import { utf8 } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { CompressOptions } from '../encoder/options.js';
import { filesNamedBy } from '../encoder/read/read.js';
import { type JsonObject, parseObject } from '../formats/json.js';
import { type Input, toInput } from '../io/input.js';
import { dataNameOf, withDataNames } from '../model/external-data.js';
import { folderOf } from '../model/paths.js';
import { pathAs, type Variant } from '../model/variants.js';
import { type PipelineTask, SPECIAL_TOKENS, type TaskInput } from '../tuning/run/task.js';
import type { JobFiles, Sampling } from './types.js';

/** What transformers.js calls each target. */
export const VARIANT_OF_TARGET: Record<NonNullable<CompressOptions['as']>, Variant> = {
  int8: 'q8',
  int4: 'q4',
  float16: 'fp16',
  'int4-float16': 'q4f16',
};

/** `dataFiles` counts those of each graph, by its name without a variant, and so holds for any other result in the folder too. */
function configFor(config: JsonObject, dtype: Variant, dataFiles: [string, number][]): Uint8Array {
  const { device_config, ...settings } = Object(config['transformers.js_config']);
  const own = {
    dtype,
    // Every target keeps the type of the inputs, and so of the cache.
    kv_cache_dtype: undefined,
    use_external_data_format: dataFiles.length > 0 ? Object.fromEntries(dataFiles) : undefined,
  };
  const byDevice =
    device_config &&
    Object.entries(device_config).map(([device, its]) => [device, { ...Object(its), ...own }]);
  const forTransformers = {
    ...settings,
    ...own,
    device_config: byDevice && Object.fromEntries(byDevice),
  };
  return utf8(
    `${JSON.stringify({ ...config, 'transformers.js_config': forTransformers }, null, 2)}\n`,
  );
}

/** `origins` has, for each input that is read from the folder, its path there. */
export async function filesOfTask(
  task: PipelineTask,
  inputAt: (path: string) => Input,
  as: CompressOptions['as'],
): Promise<JobFiles & { origins: Map<string, string> }> {
  const { has, fileAt } = task.host;
  const dtype = as ? VARIANT_OF_TARGET[as] : 'fp32';
  const paths = await task.files();
  const inputs = new Map(paths.map((path) => [path, inputAt(path)]));
  const origins = new Map(paths.map((path) => [path, path]));
  const names = new Map<string, string>();
  const dataFiles: [string, number][] = [];
  for (const path of paths.filter((one) => one.endsWith('.onnx'))) {
    const [folder, shipped] = [folderOf(path), pathAs(path, dtype)];
    const data = await filesNamedBy(inputAt(path));
    const renamed = new Map(
      data.map((name, i) => [name, dataNameOf(shipped.slice(folder.length), i)]),
    );
    for (const [from, to] of renamed) {
      if (!has(folder + from))
        throw invalid(`${path} needs its external data, ${folder + from}, which is missing`);
      inputs.set(folder + to, inputAt(folder + from));
      origins.set(folder + to, folder + from);
    }
    inputs.set(path, await withDataNames(inputAt(path), renamed));
    names.set(path, `${shipped}.tpz`);
    if (data.length > 0) dataFiles.push([path.slice(folder.length, -'.onnx'.length), data.length]);
  }
  const config = parseObject((await fileAt('config.json')) ?? utf8('{}'), 'config.json');
  inputs.set('config.json', toInput(configFor(config, dtype, dataFiles)));
  if (inputs.has('tokenizer.json') && !inputs.has('tokenizer_config.json'))
    inputs.set('tokenizer_config.json', toInput((await fileAt(SPECIAL_TOKENS)) ?? utf8('{}\n')));
  const sorted = new Map([...inputs].sort(([a], [b]) => (a < b ? -1 : 1)));
  return { inputs: sorted, names, origins, namesTarget: as !== undefined };
}

export function samplingOfTask(
  task: PipelineTask,
  inputs: TaskInput[],
  runtime: object = task.host.runtime,
): Sampling {
  return {
    runtime,
    count: inputs.length,
    inputsFor: async () => ({ runtime, app: task.appOn(inputs) }),
    appFor: (samples) => task.appOn(samples.map((sample) => inputs[sample])),
  };
}
