// Just enough of FlatBuffers to walk tables by position, without loading the data between them.
import { KIB, readUint64, textOf, viewOf } from '../../base/bytes.js';
import { corrupt, overLimit, truncated } from '../../base/errors.js';
import { checkTensorCount, MAX_HEADER_BYTES } from '../../base/limits.js';
import type { SizedSource } from '../../io/reader.js';

const PAGE_BYTES = 16 * KIB;
const MOST_PAGES = 256;

export class FlatFile {
  readonly #pages = new Map<number, Uint8Array>();
  /** Tables may share their parts, so a small file could ask for endless reading. */
  #allowance: number;

  constructor(readonly source: SizedSource) {
    this.#allowance = Math.min(2 * MAX_HEADER_BYTES, 16 * source.size);
  }

  async bytes(at: number, length: number): Promise<Uint8Array> {
    if (at < 0) throw corrupt(`an offset of ${at} lies outside the file`);
    if (at + length > this.source.size)
      throw truncated(`the file ends before byte ${at + length}, which its tables refer to`);
    this.#allowance -= length + 1;
    if (this.#allowance < 0) throw overLimit('its tables are over the limit of 100 MB');
    const start = at - (at % PAGE_BYTES);
    if (at + length > start + PAGE_BYTES) return this.source.read(at, length);
    if (this.#pages.size === MOST_PAGES) this.#pages.clear();
    const page = this.#pages.get(start) ?? (await this.source.read(start, PAGE_BYTES));
    this.#pages.set(start, page);
    return page.subarray(at - start, at - start + length);
  }

  async target(at: number): Promise<number> {
    return at + viewOf(await this.bytes(at, 4)).getUint32(0, true);
  }

  async table(pointerAt: number): Promise<Table> {
    const at = await this.target(pointerAt);
    const fieldsAt = at - viewOf(await this.bytes(at, 4)).getInt32(0, true);
    const size = viewOf(await this.bytes(fieldsAt, 2)).getUint16(0, true);
    return new Table(this, at, viewOf(await this.bytes(fieldsAt, size)));
  }
}

/** Fields go by their number in the schema. One that is absent is 0 or empty. */
export class Table {
  constructor(
    private readonly file: FlatFile,
    private readonly at: number,
    private readonly offsets: DataView,
  ) {}

  has(field: number): boolean {
    return this.#place(field) !== undefined;
  }

  async number(field: number, width: 1 | 4 | 8): Promise<number> {
    const place = this.#place(field);
    if (place === undefined) return 0;
    const view = viewOf(await this.file.bytes(place, width));
    return width === 1
      ? view.getUint8(0)
      : width === 4
        ? view.getUint32(0, true)
        : readUint64(view, 0);
  }

  async vector(field: number): Promise<{ offset: number; length: number }> {
    const place = this.#place(field);
    if (place === undefined) return { offset: 0, length: 0 };
    const at = await this.file.target(place);
    return { offset: at + 4, length: viewOf(await this.file.bytes(at, 4)).getUint32(0, true) };
  }

  async text(field: number): Promise<string> {
    const { offset, length } = await this.vector(field);
    return textOf(await this.file.bytes(offset, length));
  }

  async integers(field: number): Promise<number[]> {
    const { offset, length } = await this.vector(field);
    checkTensorCount(length, 'entries');
    const view = viewOf(await this.file.bytes(offset, 4 * length));
    return Array.from({ length }, (_, i) => view.getInt32(4 * i, true));
  }

  async table(field: number): Promise<Table | undefined> {
    const place = this.#place(field);
    return place === undefined ? undefined : this.file.table(place);
  }

  async tables(field: number): Promise<Table[]> {
    const { offset, length } = await this.vector(field);
    checkTensorCount(length, 'entries');
    const tables: Table[] = [];
    while (tables.length < length) tables.push(await this.file.table(offset + 4 * tables.length));
    return tables;
  }

  #place(field: number): number | undefined {
    const offset =
      6 + 2 * field <= this.offsets.byteLength ? this.offsets.getUint16(4 + 2 * field, true) : 0;
    return offset === 0 ? undefined : this.at + offset;
  }
}
