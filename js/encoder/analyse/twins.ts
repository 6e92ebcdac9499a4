// Tensors with the same content, or one the transpose of another.

import { MIB } from '../../base/bytes.js';
import { append, groupBy } from '../../base/collections.js';
import { fingerprintsOf } from '../../engine/encoder.js';
import { elementTypeOf } from '../../formats/element-types.js';
import { breathe } from '../../io/platform.js';
import { storedSourceOf } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';

export interface Twin {
  tensor: ModelTensor;
  /** Against the first of its family. */
  isTransposed: boolean;
}

/** The size of an element, where a transposition can move it as one word. */
export function widthOf({ entry }: ModelTensor): number | undefined {
  const type = elementTypeOf(entry.dtype);
  const isWord = type && type.element !== 'record' && type.bits === 8 * type.width;
  return isWord && !entry.storage ? type.width : undefined;
}

/** Twins agree in this, and most other tensors do not. A transposition moves neither end. */
async function glanceAt(tensor: ModelTensor): Promise<string> {
  const { dtype, shape, storage } = tensor.entry;
  const source = storedSourceOf(tensor);
  const endBytes = widthOf(tensor) ?? 16;
  const ends = [
    await source.read(0, endBytes),
    await source.read(source.size - endBytes, endBytes),
  ];
  const sizes = shape.length === 2 ? shape.toSorted((a, b) => a - b) : shape;
  return JSON.stringify([dtype, sizes, storage, source.size, ends.join()]);
}

async function fingerprintsOfTensor(tensor: ModelTensor, signal?: AbortSignal) {
  const { shape } = tensor.entry;
  const source = storedSourceOf(tensor);
  const width = widthOf(tensor) ?? 1;
  const isMatrix = shape.length === 2 && sizeOfShape(shape) * width === source.size;
  const matrix = isMatrix ? shape : [1, source.size / width];
  let [plain, transposed] = [0n, 0n];
  for (let at = 0; at < source.size; at += MIB) {
    await breathe(signal);
    const sums = fingerprintsOf(await source.read(at, MIB), width, matrix, at / width);
    plain = BigInt.asUintN(64, plain + sums.plain);
    transposed = BigInt.asUintN(64, transposed + sums.transposed);
  }
  const canTranspose = isMatrix && widthOf(tensor) !== undefined;
  return {
    plain: `${shape} ${plain}`,
    transposed: canTranspose && `${shape.toReversed()} ${transposed}`,
  };
}

const severalIn = <T>(groups: Map<unknown, T[]>) =>
  [...groups.values()].filter(({ length }) => length > 1);

/** Each family of twins, in the order of `tensors`. Twins are told by their whole content. */
export async function findTwins(tensors: ModelTensor[], signal?: AbortSignal): Promise<Twin[][]> {
  const bySize = groupBy(tensors, ({ entry }) => `${entry.dtype} ${sizeOfShape(entry.shape)}`);
  const glances = new Map<ModelTensor, string>();
  for (const tensor of severalIn(bySize).flat()) glances.set(tensor, await glanceAt(tensor));

  const twins = new Map<ModelTensor, Twin[]>();
  for (const suspects of severalIn(groupBy(glances.keys(), (tensor) => glances.get(tensor)))) {
    const firsts = new Map<string | false, ModelTensor>();
    for (const tensor of suspects) {
      const { plain, transposed } = await fingerprintsOfTensor(tensor, signal);
      const first = firsts.get(plain) ?? firsts.get(transposed);
      if (first) append(twins, first, { tensor, isTransposed: !firsts.has(plain) });
      else firsts.set(plain, tensor);
    }
  }
  return [...twins].map(([tensor, later]) => [{ tensor, isTransposed: false }, ...later]);
}
