import type { TensorEntry } from '../formats/format.js';
import type { ModelFile, Outcome, Region } from './model-file.js';
import { folderOf } from './paths.js';

export interface ModelTensor {
  /** Unique in the model. */
  name: string;
  entry: TensorEntry;
  /** In the order of the tensor's bytes. */
  regions: { file: ModelFile; region: Region; outcome?: Outcome }[];
}

/**
 * Joins the regions of straddling tensors. A name that stands in several files gets its file's
 * path in front, and one that repeats within a file gets `#2`, `#3`… behind.
 */
export function tensorsOf(files: readonly ModelFile[]): ModelTensor[] {
  const tensors: ModelTensor[] = [];
  const straddlers = new Map<string, ModelTensor>();
  for (const file of files) {
    for (const [i, region] of file.regions.entries()) {
      const { name } = region.tensor;
      const placed = { file, region, outcome: file.outcomes?.[i] };
      const key = region.start === undefined ? undefined : `${folderOf(file.path)}\0${name}`;
      const begun = key && straddlers.get(key);
      if (begun) {
        begun.regions.push(placed);
        continue;
      }
      const tensor = { name, entry: region.tensor, regions: [placed] };
      tensors.push(tensor);
      if (key) straddlers.set(key, tensor);
    }
  }
  for (const { regions } of straddlers.values())
    regions.sort((a, b) => (a.region.start ?? 0) - (b.region.start ?? 0));

  const homes = new Map<string, ModelFile | 'several'>();
  for (const {
    name,
    regions: [{ file }],
  } of tensors)
    homes.set(name, (homes.get(name) ?? file) === file ? file : 'several');
  const seen = new Map<string, number>();
  for (const tensor of tensors) {
    const base =
      homes.get(tensor.name) === 'several'
        ? `${tensor.regions[0].file.path}:${tensor.name}`
        : tensor.name;
    let count = seen.get(base) ?? 0;
    do tensor.name = ++count === 1 ? base : `${base}#${count}`;
    while (count > 1 && homes.has(tensor.name));
    seen.set(base, count);
  }
  return tensors;
}
