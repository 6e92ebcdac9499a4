import { truncated, unsupported } from '../errors.js';
import { allocateBytes, MIB, sum } from '../io/bytes.js';
import { isDType } from '../tensor/dtype.js';
import type { Tensor } from '../tensor/tensor.js';
import { valuesOf } from './stored-values.js';
import type { ModelTensor } from './tensors.js';

const READ_BYTES = 32 * MIB;

/** A copy of the tensor's bytes as they lie in its files. */
export async function readStored({ parts }: ModelTensor): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = allocateBytes(sum(parts, ({ region }) => region.length));
  let filled = 0;
  for (const { file, region } of parts) {
    for (let at = 0; at < region.length; at += READ_BYTES) {
      const chunk = await file.source.read(
        region.offset + at,
        Math.min(READ_BYTES, region.length - at),
      );
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
  }
  if (filled < bytes.length) throw truncated('the file ends within the tensor');
  return bytes;
}

export async function readTensor(tensor: ModelTensor): Promise<Tensor> {
  const { dtype } = tensor.entry;
  if (!isDType(dtype)) throw unsupported(`a Tensor can't hold ${dtype}`);
  return valuesOf(await readStored(tensor), dtype, tensor.entry);
}
