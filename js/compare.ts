import { openFiles } from './container/open-files.js';
import { currentWasm } from './engine/wasm.js';
import { invalid } from './errors.js';
import { sameBytes } from './io/bytes.js';
import type { ModelInput } from './model/inputs.js';
import { closeFiles, type ModelFile } from './model/model-file.js';
import { readStored, readTensor } from './model/read-tensor.js';
import { type ModelTensor, tensorsOf } from './model/tensors.js';
import type { Files, JobOptions, Source } from './options.js';
import { isDType } from './tensor/dtype.js';
import { sameShape } from './tensor/shape.js';
import { differenceOf } from './tensor/values.js';

export interface TensorDifference {
  name: string;
  status: 'exact' | 'differs' | 'only in a' | 'only in b' | 'another shape';
  /** Both are there where values differ, and have a type that Tensor holds. */
  snrDb?: number;
  maxError?: number;
}

async function compareTensors(
  name: string,
  a?: ModelTensor,
  b?: ModelTensor,
): Promise<TensorDifference> {
  if (!a || !b) return { name, status: a ? 'only in a' : 'only in b' };
  if (!sameShape(a.entry.shape, b.entry.shape)) return { name, status: 'another shape' };
  if (!isDType(a.entry.dtype) || !isDType(b.entry.dtype)) {
    return {
      name,
      status: sameBytes(await readStored(a), await readStored(b)) ? 'exact' : 'differs',
    };
  }
  const { signal, noise, largest } = differenceOf(await readTensor(a), await readTensor(b));
  return largest === 0
    ? { name, status: 'exact' }
    : {
        name,
        status: 'differs',
        snrDb: currentWasm().kernels.decibels(signal, noise),
        maxError: largest,
      };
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
