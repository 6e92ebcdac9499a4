// model.safetensors.index.json, which names the shards of a large model.
import { textOf } from '../base/bytes.js';
import type { Format } from './format.js';
import { isObject, readJsonFile } from './json.js';

export const safetensorsIndex: Format = {
  name: 'safetensors',
  usualName: /\.safetensors\.index\.json$/i,

  recognizes: (head) => /^\s*\{.*"weight_map"\s*:.*\.safetensors"/is.test(textOf(head)),

  async parse(file) {
    const index = await readJsonFile(file, 'the index');
    const map = isObject(index) && index.weight_map;
    return isObject(map) ? { tensors: [], shards: Object.values(map).map(String) } : undefined;
  },
};
