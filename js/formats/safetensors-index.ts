// model.safetensors.index.json, which names the shards of a large model.
import { savedText } from '../io/bytes.js';
import type { Format } from './format.js';
import { isObject, readJsonFile } from './json.js';

export const safetensorsIndex: Format = {
  name: 'safetensors',

  recognizes: (head) => /^\s*\{.*"weight_map"\s*:.*\.safetensors"/is.test(savedText(head)),

  async parse(file) {
    const { weight_map: map } = await readJsonFile(file, 'the index');
    return isObject(map) ? { tensors: [], shards: Object.values(map).map(String) } : undefined;
  },
};
