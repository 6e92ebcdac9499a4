import type { TensorEntry } from '../formats/format.js';
import type { ModelFile, Region } from './model-file.js';
import { folderOf } from './paths.js';

export interface ModelTensor {
  /** Unique in the model. */
  name: string;
  entry: TensorEntry;
  /** In the order of the tensor's bytes. */
  parts: { file: ModelFile; region: Region }[];
}

/**
 * Joins the regions of straddling tensors. A name that stands in several files gets its file's
 * path in front, and one that repeats within a file gets `#2`, `#3`… behind.
 */
export function tensorsOf(files: ModelFile[]): ModelTensor[] {
  const tensors: ModelTensor[] = [];
  const straddlers = new Map<string, ModelTensor>();
  for (const file of files) {
    for (const region of file.regions) {
      const { name } = region.tensor;
      const key = region.start === undefined ? undefined : `${folderOf(file.path)}\0${name}`;
      const tensor = (key && straddlers.get(key)) || { name, entry: region.tensor, parts: [] };
      if (tensor.parts.push({ file, region }) === 1) tensors.push(tensor);
      if (key) straddlers.set(key, tensor);
    }
  }
  for (const { parts } of straddlers.values())
    parts.sort((a, b) => (a.region.start ?? 0) - (b.region.start ?? 0));

  const homes = new Map<string, ModelFile | 'several'>();
  for (const {
    name,
    parts: [{ file }],
  } of tensors)
    homes.set(name, (homes.get(name) ?? file) === file ? file : 'several');
  const seen = new Map<string, number>();
  for (const tensor of tensors) {
    const base =
      homes.get(tensor.name) === 'several'
        ? `${tensor.parts[0].file.path}:${tensor.name}`
        : tensor.name;
    let count = seen.get(base) ?? 0;
    do tensor.name = ++count === 1 ? base : `${base}#${count}`;
    while (count > 1 && homes.has(tensor.name));
    seen.set(base, count);
  }
  return tensors;
}
