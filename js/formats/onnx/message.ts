// Protobuf messages as plain objects, by a schema that names only the fields that we need. A
// message remembers where it lay, so that all else in it is written back by range, never loaded.
// The protobuf libraries can't do that: they need a whole file in one buffer.
import { concat, sum, textOf, utf8, viewOf } from '../../base/bytes.js';
import { overLimit } from '../../base/errors.js';
import { checkTensorCount, MANY_ENTRIES, MAX_NESTING } from '../../base/limits.js';
import { Cursor } from '../../io/cursor.js';
import type { ByteSource } from '../../io/reader.js';
import type { Splice } from '../../io/spliced-source.js';
import {
  eachField,
  type Field,
  headOf,
  payloadOf,
  readIntegers,
  varintOf,
  WIRE,
} from './protobuf.js';

export interface Range {
  offset: number;
  length: number;
}

export interface Message {
  /** Where it lay in the file. A new message has neither. */
  readonly offset?: number;
  readonly length?: number;
  /** The keys that differ from what lay there. */
  readonly changed?: readonly string[];
}

interface FieldSpec {
  key: string;
  /** A `range` is bytes that are left in the file. */
  type: 'string' | 'integer' | 'float' | 'range' | (() => Schema);
  isRepeated?: boolean;
  /** What to call these in a refusal, if their number is limited. */
  counts?: string;
}

/** By field number. */
export type Schema = Record<number, FieldSpec | undefined>;

export const one = (key: string, type: FieldSpec['type']): FieldSpec => ({ key, type });
export const many = (key: string, type: FieldSpec['type'], counts?: string): FieldSpec => ({
  key,
  type,
  isRepeated: true,
  counts,
});

/** Stands for values that are fields of their own, where they should be packed into one. */
export const SCATTERED: Range = { offset: 0, length: 0 };

export const edited = <T extends Message>(message: T, changes: Partial<T>): T => ({
  ...message,
  ...changes,
  changed: [...(message.changed ?? []), ...Object.keys(changes)],
});

type Fields = Record<string, unknown>;

// A subgraph lies in an attribute of a node.
const DEEPEST = 3 * MAX_NESTING + 4;
const SHORT_LIST = 8;

export class MessageReader {
  readonly #counts = new Map<string, number>();

  constructor(private readonly cursor: Cursor) {}

  async read<T extends Message>(schema: Schema, length: number, depth = 0): Promise<T> {
    if (depth > DEEPEST) throw overLimit(`subgraphs are nested more than ${MAX_NESTING} deep`);
    const { position: offset } = this.cursor;
    const message: Fields = { offset, length };
    let seen = 0;
    await eachField(this.cursor, length, (field) => {
      const spec = schema[field.number];
      if (!spec) return undefined;
      if (spec.counts && ++seen === MANY_ENTRIES)
        return this.#checkCounts(schema, offset, length).then(() =>
          this.#readField(message, spec, field, depth),
        );
      return this.#readField(message, spec, field, depth);
    });
    return message as T;
  }

  /** Returns a promise only where it must wait: a graph has millions of fields. */
  #readField(message: Fields, spec: FieldSpec, field: Field, depth: number): unknown {
    const { cursor } = this;
    const { type } = spec;
    const put = (value: unknown) => this.#put(message, spec, value);
    if (type === 'range')
      return put(field.sized ? { offset: cursor.position, length: field.value } : SCATTERED);
    if (type === 'integer')
      return field.sized
        ? readIntegers(cursor, field).then((values) => values.map(put))
        : put(field.value);
    if (type === 'float') return cursor.has(4) && put(viewOf(cursor.buffered).getFloat32(0, true));
    if (!field.sized) return undefined; // As protobuf does, it counts as an unknown field.
    if (type !== 'string') return this.read(type(), field.value, depth + 1).then(put);
    return cursor.has(field.value)
      ? put(textOf(cursor.buffered.subarray(0, field.value)))
      : payloadOf(cursor, field).then((bytes) => put(textOf(bytes)));
  }

  #put(message: Fields, { key, isRepeated, counts }: FieldSpec, value: unknown): void {
    if (counts) {
      this.#counts.set(counts, (this.#counts.get(counts) ?? 0) + 1);
      checkTensorCount(this.#counts.get(counts) ?? 0, counts);
    }
    const list = (message[key] ?? []) as unknown[];
    if (!isRepeated) message[key] = value;
    // A push leaves room for 16 more, which would double a graph's memory.
    else if (list.length < SHORT_LIST) message[key] = list.concat([value]);
    else if (value !== SCATTERED) list.push(value);
  }

  /** Counts ahead, so that a refusal need not wait until all is read. */
  #checkCounts(schema: Schema, offset: number, length: number): Promise<void> {
    const counts: number[] = [];
    return eachField(new Cursor(this.cursor.source, offset), length, ({ number }) => {
      const what = schema[number]?.counts;
      if (!what) return;
      counts[number] = (counts[number] ?? 0) + 1;
      checkTensorCount(counts[number], what);
    });
  }
}

async function writeField(
  number: number,
  { type }: FieldSpec,
  value: unknown,
  old: Cursor,
): Promise<Splice[]> {
  if (type === 'integer') return [concat([headOf(number, WIRE.varint), varintOf(value as number)])];
  if (type === 'float')
    return [headOf(number, WIRE.fixed32), new Uint8Array(Float32Array.of(value as number).buffer)];
  const payload =
    typeof type === 'function'
      ? await writeMessage(value as Message, type(), old)
      : [type === 'string' ? utf8(value as string) : (value as Splice)];
  return [
    concat([headOf(number, WIRE.sized), varintOf(sum(payload, ({ length }) => length))]),
    ...payload,
  ];
}

async function writeMessage(message: Message, schema: Schema, old: Cursor): Promise<Splice[]> {
  const { offset, length = 0, changed } = message;
  if (offset !== undefined && !changed) return [{ offset, length }];
  const isNew = (spec?: FieldSpec) =>
    spec !== undefined && (offset === undefined || changed?.includes(spec.key));
  const fields: { number: number; splices: Splice[] }[] = [];
  old.position = offset ?? 0;
  await eachField(old, length, ({ number, start, end }) => {
    if (!isNew(schema[number]))
      fields.push({ number, splices: [{ offset: start, length: end - start }] });
  });
  for (const [number, spec] of Object.entries(schema)) {
    if (!spec || !isNew(spec)) continue;
    const value = (message as Fields)[spec.key];
    for (const item of value === undefined ? [] : spec.isRepeated ? (value as unknown[]) : [value])
      fields.push({
        number: Number(number),
        splices: await writeField(Number(number), spec, item, old),
      });
  }
  return fields.sort((a, b) => a.number - b.number).flatMap(({ splices }) => splices);
}

// An edited graph has thousands of short splices, and each read of one has a fixed cost.
const SHORTEST_SPLICE = 4096;

/** `old` is the source that the message, or those within it, were read from. */
export async function splicesOf(
  message: Message,
  schema: Schema,
  old: ByteSource,
): Promise<Splice[]> {
  const cursor = new Cursor(old);
  const splices: Splice[] = [];
  const short: Uint8Array[] = [];
  for (const splice of await writeMessage(message, schema, cursor)) {
    if (splice.length >= SHORTEST_SPLICE || 'source' in splice) {
      splices.push(concat(short.splice(0)), splice);
    } else if ('offset' in splice) {
      cursor.position = splice.offset;
      short.push(await cursor.take(splice.length));
    } else short.push(splice);
  }
  return [...splices, concat(short)];
}
