// A Hugging Face folder, which holds each graph in several variants.

import { join } from 'node:path';
import { invalid } from '../base/errors.js';
import type { Files } from '../base/options.js';
import { namedForHub } from '../encoder/hub-names.js';
import type { CompressOptions } from '../encoder/options.js';
import { type Input, toInput } from '../io/input.js';
import type { Variant } from '../model/variants.js';
import { pathAs, VARIANTS, variantOf } from '../model/variants.js';
import { fileInput, readWholeFile, statIfAny } from './file-input.js';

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

export async function shipmentOf(
  folder: string,
  paths: string[],
  as: CompressOptions['as'],
): Promise<Shipment> {
  const { config, renamed } = namedForHub(
    paths,
    await readWholeFile(join(folder, 'config.json')),
    as,
  );
  const inputs = new Map(paths.map((path) => [path, fileInput(join(folder, path))]));
  return { inputs: inputs.set('config.json', toInput(config)), renamed };
}
