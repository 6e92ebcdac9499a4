import { sameBytes } from '../base/bytes.js';
import { isDType } from '../base/dtype.js';
import { invalid } from '../base/errors.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import { decibels, differenceOf } from '../engine/values.js';
import type { ModelInput } from '../model/inputs.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { readStored, readTensor } from '../model/read-tensor.js';
import { type ModelTensor, tensorsOf } from '../model/tensors.js';
import { sameShape, sizeOfShape } from '../tensor/shape.js';
import type { Tensor } from '../tensor/tensor.js';

export interface TensorDifference {
  name: string;
  /** `not compared` is for a type whose values we can't locate for certain. */
  status: 'exact' | 'differs' | 'not compared' | 'only in a' | 'only in b' | 'another shape';
  /** Both are there where values differ, and have a type that Tensor holds. */
  snrDb?: number;
  maxError?: number;
}

/** For types that Tensor lacks. The same bytes are other values in another type. */
async function compareStored(a: ModelTensor, b: ModelTensor): Promise<TensorDifference['status']> {
  const { dtype, shape, storage } = a.entry;
  const bytes = await readStored(a);
  const isStoredAlike =
    dtype === b.entry.dtype && JSON.stringify(storage) === JSON.stringify(b.entry.storage);
  if (!isStoredAlike || !sameBytes(bytes, await readStored(b))) return 'differs';
  const isLocated =
    !/^(ggml|onnx)_type_/.test(dtype) && (bytes.length > 0 || sizeOfShape(shape) === 0);
  return isLocated ? 'exact' : 'not compared';
}

/** Doubles can't tell 64-bit integers apart that are close. For values that are equal as doubles. */
function largestIntegerGap(a: Tensor, b: Tensor): number {
  if (![a, b].some(({ dtype }) => /int64/.test(dtype))) return 0;
  const [first, second] = [a, b].map(
    (tensor) => (/int64/.test(tensor.dtype) ? tensor : tensor.cast('float64')).data,
  );
  let largest = 0;
  for (let i = 0; i < first.length; i++)
    largest = Math.max(largest, Math.abs(Number(BigInt(first[i]) - BigInt(second[i]))));
  return largest;
}

async function compareTensors(
  name: string,
  a?: ModelTensor,
  b?: ModelTensor,
): Promise<TensorDifference> {
  if (!a || !b) return { name, status: a ? 'only in a' : 'only in b' };
  if (!sameShape(a.entry.shape, b.entry.shape)) return { name, status: 'another shape' };
  if (!isDType(a.entry.dtype) || !isDType(b.entry.dtype))
    return { name, status: await compareStored(a, b) };
  const values = [await readTensor(a), await readTensor(b)] as const;
  const { signal, noise, largest } = differenceOf(...values);
  const maxError = largest || largestIntegerGap(...values);
  if (maxError === 0) return { name, status: 'exact' };
  return { name, status: 'differs', snrDb: decibels(signal, noise || maxError ** 2), maxError };
}

/** The error of each tensor of `b` against `a`. Either may be plain or a .tpz. */
export function compare(
  a: Source | Files<Source>,
  b: Source | Files<Source>,
  options?: JobOptions,
): Promise<TensorDifference[]>;
/** @internal */
export function compare(
  a: ModelInput,
  b: ModelInput,
  options?: JobOptions,
): Promise<TensorDifference[]>;
export async function compare(
  a: ModelInput,
  b: ModelInput,
  options: JobOptions = {},
): Promise<TensorDifference[]> {
  checkJobOptions(options);
  const models: ModelFile[][] = [];
  try {
    for (const input of [a, b]) models.push(await openFiles(input, options));
    const [inA, inB] = models.map(
      (files) => new Map(tensorsOf(files).map((tensor) => [tensor.name, tensor])),
    );
    if (inA.size + inB.size === 0) throw invalid('no tensors were found in either model');
    const differences: TensorDifference[] = [];
    for (const name of new Set([...inA.keys(), ...inB.keys()])) {
      options.signal?.throwIfAborted();
      differences.push(await compareTensors(name, inA.get(name), inB.get(name)));
    }
    return differences;
  } finally {
    await closeFiles(models.flat());
  }
}
