// A Hugging Face folder, which holds each graph in several variants.

import { join } from 'node:path';
import { utf8 } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { Files } from '../base/options.js';
import type { CompressOptions } from '../encoder/options.js';
import { parseObject } from '../formats/json.js';
import { type Input, toInput } from '../io/input.js';
import type { Variant } from '../model/variants.js';
import { pathAs, VARIANTS, variantOf } from '../model/variants.js';
import { fileInput, readWholeFile, statIfAny } from './file-input.js';

/** What transformers.js calls each target. */
const VARIANT_OF_TARGET: Record<NonNullable<CompressOptions['as']>, Variant> = {
  int8: 'q8',
  int4: 'q4',
  float16: 'fp16',
  'int4-float16': 'q4f16',
};

export const isVariant = (name: string): name is Variant => VARIANTS.includes(name as Variant);

/** The files of a model's graphs in another variant, where they lie beside them. `graphs` are paths on disk, by their paths in the model. */
export function variantIn(graphs: Map<string, string>, variant: Variant): Files<Input> {
  const files: Files<Input> = {};
  for (const [path, onDisk] of graphs) {
    const file = variantOf(onDisk) && pathAs(onDisk, variant);
    if (!file || !statIfAny(file)) {
      const others = VARIANTS.filter(
        (other) => variantOf(onDisk) && statIfAny(pathAs(onDisk, other)),
      );
      throw invalid(
        `there is no ${file ?? variant}, which dtype ${variant} asks for: the dtypes that exist are ${others.join(', ')}`,
      );
    }
    files[path && pathAs(path, variant)] = fileInput(file);
  }
  return files;
}

export interface Shipment {
  inputs: Map<string, Input>;
  /** The path that a file has in the output. */
  renamed(path: string): string;
}

/**
 * The graphs get the names of the variant that they have become, and config.json makes that the
 * default. A graph names its external data, so then all keep the names of the floats.
 */
export async function shipmentOf(
  folder: string,
  paths: string[],
  as: CompressOptions['as'],
): Promise<Shipment> {
  const hasExternalData = paths.some((path) => variantOf(path) && !path.endsWith('.onnx'));
  const dtype = as && !hasExternalData ? VARIANT_OF_TARGET[as] : 'fp32';
  const inputs = new Map(paths.map((path) => [path, fileInput(join(folder, path))]));
  const config = parseObject(await readWholeFile(join(folder, 'config.json')), 'config.json');
  const { device_config, ...settings } = Object(config['transformers.js_config']);
  // Every target keeps the type of the inputs, and so of the cache.
  const defaults = { dtype, kv_cache_dtype: undefined };
  const byDevice =
    device_config &&
    Object.entries(device_config).map(([device, its]) => [device, { ...Object(its), ...defaults }]);
  config['transformers.js_config'] = {
    ...settings,
    ...defaults,
    device_config: byDevice && Object.fromEntries(byDevice),
  };
  inputs.set('config.json', toInput(utf8(`${JSON.stringify(config, null, 2)}\n`)));
  return { inputs, renamed: (path) => (variantOf(path) ? pathAs(path, dtype) : path) };
}
