// Stage 2: from a model to one that lends itself better to quantizing. Usually it is the same.

import { readOnnx, writeOnnx } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';
import { dtypeOf, locate, mapTensors } from '../../formats/onnx/tensor.js';
import type { ByteSource } from '../../io/reader.js';
import type { ModelFile } from '../../model/model-file.js';
import { readModel } from '../../model/read-model.js';
import { fromVarints } from '../../model/stored-values.js';
import { sizeOfShape } from '../../tensor/shape.js';

const isHalf = (dtype: string) => dtype === 'float16' || dtype === 'bfloat16';

const hasHalvesAsVarints = ({ format, regions }: ModelFile) =>
  format === 'onnx' &&
  regions.some(({ tensor }) => tensor.isWeight && tensor.storage && isHalf(tensor.dtype));

/** A varint's length depends on its value, so a quantized one would not fit in its place. */
async function withRawHalves(source: ByteSource): Promise<ByteSource> {
  const model = await mapTensors(await readOnnx(source), async (tensor) => {
    const located = isHalf(dtypeOf(tensor)) ? locate(tensor) : undefined;
    if (!located?.storage) return tensor;
    const [varints] = located.spans;
    const bytes = await source.read(varints.offset, varints.length);
    const halves = fromVarints(bytes, 'uint16', sizeOfShape(located.shape));
    return edited(tensor, { int32Data: undefined, rawData: new Uint8Array(halves) });
  });
  return writeOnnx(model, source);
}

/** A file that changed remembers its original, for the case that none of it gets quantized. */
export async function rewrite(files: ModelFile[]): Promise<ModelFile[]> {
  if (!files.some(hasHalvesAsVarints)) return files;
  const sources = [];
  for (const file of files) {
    const source = hasHalvesAsVarints(file) ? await withRawHalves(file.source) : file.source;
    sources.push({ path: file.path, source });
  }
  // Problems were reported when the originals were read.
  const rewritten = await readModel(sources, { report() {} });
  return rewritten.map((file, i) =>
    file.source === files[i].source ? file : { ...file, original: files[i] },
  );
}
