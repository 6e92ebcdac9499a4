// Writes statistics as docs/statistics.md lays them out.

import { bytesOf, concat, utf8 } from '../../base/bytes.js';
import type { Ranges } from '../../encoder/analyse/ranges.js';
import { FITTED, RANGES, sampleOf } from '../../encoder/analyse/statistics.js';
import type { SizedSource } from '../../io/reader.js';
import { joinedSource, memorySource } from '../../io/reader.js';
import type { ModelTensor } from '../../model/tensors.js';

/** Keeps bytes, in memory or in a spill file, until the header that goes before them is known. */
export type Spill = (bytes: Uint8Array) => Promise<SizedSource>;

const inMemory: Spill = async (bytes) => memorySource(bytes.slice());

type Values = Float32Array | Float64Array | Int32Array | Uint8Array;

const DTYPES: Record<string, string> = {
  Float32Array: 'F32',
  Float64Array: 'F64',
  Int32Array: 'I32',
  Uint8Array: 'U8',
};

export class StatisticsFile {
  readonly #arrays = new Map<string, { dtype: string; shape: number[]; source: SizedSource }>();

  constructor(private readonly spill = inMemory) {}

  has({ name }: ModelTensor, key: string): boolean {
    return this.#arrays.has(`${name}.${key}`);
  }

  /** The weight's `shape` and `sample` come with its first array. */
  async add(
    weight: ModelTensor,
    key: string,
    values: Values,
    shape = [values.length],
  ): Promise<void> {
    await this.#mention(weight);
    await this.#put(`${weight.name}.${key}`, values, shape);
  }

  async #mention(weight: ModelTensor): Promise<void> {
    if (this.has(weight, 'shape')) return;
    await this.#put(`${weight.name}.shape`, Int32Array.from(weight.entry.shape));
    const sample = await sampleOf(weight);
    if (sample?.every(Number.isFinite)) await this.#put(`${weight.name}.sample`, sample);
  }

  addFitted(hashes: Iterable<number>): Promise<void> {
    return this.#put(FITTED, Float64Array.from(hashes));
  }

  /** JSON has no infinity, so a range that is not finite counts as unknown. */
  addRanges(ranges: Record<string, Ranges>): Promise<void> {
    return this.#put(RANGES, utf8(JSON.stringify(ranges)));
  }

  /** The file as it is now. */
  get source(): SizedSource {
    let end = 0;
    const header = [...this.#arrays].map(([name, { dtype, shape, source }]) => {
      end += source.size;
      return [name, { dtype, shape, data_offsets: [end - source.size, end] }];
    });
    const json = utf8(JSON.stringify(Object.fromEntries(header)));
    const padding = utf8(' '.repeat(-json.length & 7));
    const head = concat([
      bytesOf(BigUint64Array.of(BigInt(json.length + padding.length))),
      json,
      padding,
    ]);
    return joinedSource([
      memorySource(head),
      ...[...this.#arrays.values()].map(({ source }) => source),
    ]);
  }

  async #put(name: string, values: Values, shape = [values.length]): Promise<void> {
    this.#arrays.set(name, {
      dtype: DTYPES[values.constructor.name],
      shape,
      source: await this.spill(bytesOf(values)),
    });
  }
}
