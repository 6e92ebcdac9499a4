// The files that an ONNX graph keeps its tensors in, and their names.

import { readOnnx, writeOnnx } from '../formats/onnx/graph.js';
import { edited } from '../formats/onnx/message.js';
import { externalEntryOf, mapTensors } from '../formats/onnx/tensor.js';
import { type Input, sourceInput } from '../io/input.js';
import { checkReference } from './paths.js';

/** What transformers.js, and the exporters before it, call a graph's data files. */
export const dataNameOf = (graph: string, index: number) =>
  `${graph}_data${index === 0 ? '' : `_${index}`}`;

/** The graph with other names for its data files. `names` are by the old ones, relative to it. */
export async function withDataNames(
  graph: Input,
  names: ReadonlyMap<string, string>,
): Promise<Input> {
  if ([...names].every(([from, to]) => from === to)) return graph;
  const { source } = await graph.open({});
  const model = await mapTensors(await readOnnx(source), async (tensor) => {
    const location = externalEntryOf(tensor, 'location');
    const value = location?.value && names.get(checkReference(location.value));
    if (!value) return tensor;
    const externalData = tensor.externalData?.map((entry) =>
      entry === location ? edited(entry, { value }) : entry,
    );
    return edited(tensor, { externalData });
  });
  return sourceInput(await writeOnnx(model, source));
}
