import { allocateBytes, MIB } from '../base/bytes.js';
import { isDType } from '../base/dtype.js';
import { truncated, unsupported } from '../base/errors.js';
import { joinedSource, type SizedSource, sliceOf } from '../io/reader.js';
import type { Tensor } from '../tensor/tensor.js';
import { valuesOf } from './stored-values.js';
import type { ModelTensor } from './tensors.js';

const READ_BYTES = 32 * MIB;

/** The tensor's bytes as they lie in its files. */
export const storedSourceOf = ({ regions }: ModelTensor): SizedSource =>
  joinedSource(
    regions.map(({ file, region }) => sliceOf(file.source, region.offset, region.length)),
  );

/** A copy of those. */
export async function readStored(tensor: ModelTensor): Promise<Uint8Array<ArrayBuffer>> {
  const source = storedSourceOf(tensor);
  const bytes = allocateBytes(source.size);
  let filled = 0;
  for (let at = 0; at < bytes.length; at += READ_BYTES) {
    const chunk = await source.read(at, READ_BYTES);
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  if (filled < bytes.length) throw truncated('the file ends within the tensor');
  return bytes;
}

export async function readTensor(tensor: ModelTensor): Promise<Tensor> {
  const { dtype } = tensor.entry;
  if (!isDType(dtype)) throw unsupported(`a Tensor can't hold ${dtype}`);
  return valuesOf(await readStored(tensor), dtype, tensor.entry);
}
