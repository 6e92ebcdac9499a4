// How a compressed Hugging Face folder tells transformers.js what its graphs have become.

import { utf8 } from '../base/bytes.js';
import { parseObject } from '../formats/json.js';
import type { Variant } from '../model/variants.js';
import { pathAs, variantOf } from '../model/variants.js';
import type { CompressOptions } from './options.js';

/** What transformers.js calls each target. */
const VARIANT_OF_TARGET: Record<NonNullable<CompressOptions['as']>, Variant> = {
  int8: 'q8',
  int4: 'q4',
  float16: 'fp16',
  'int4-float16': 'q4f16',
};

/**
 * The graphs get the names of the variant that they have become, and config.json makes that the
 * default. A graph names its external data, so then all keep the names of the floats.
 */
export function namedForHub(paths: string[], givenConfig: Uint8Array, as: CompressOptions['as']) {
  const hasExternalData = paths.some((path) => variantOf(path) && !path.endsWith('.onnx'));
  const dtype = as && !hasExternalData ? VARIANT_OF_TARGET[as] : 'fp32';
  const config = parseObject(givenConfig, 'config.json');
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
  return {
    config: utf8(`${JSON.stringify(config, null, 2)}\n`),
    renamed: (path: string) => (variantOf(path) ? pathAs(path, dtype) : path),
  };
}
