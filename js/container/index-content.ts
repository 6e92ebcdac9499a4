// The index: a table of frames, then optionally the catalog as JSON.

import { concat, utf8, viewOf } from '../base/bytes.js';
import { corrupt } from '../base/errors.js';
import { countElements, FORMAT_NAMES, isCount, type Storage } from '../formats/format.js';
import { isObject, type JsonObject, parseObject } from '../formats/json.js';
import type { Catalog, Outcome, Region } from '../model/model-file.js';

export interface FrameEntry {
  /** Of its record, in all parts joined end to end. */
  position: number;
  /** Up to the next record. */
  span: number;
  offset: number;
  size: number;
}

/** How the whole .tpz ends that an update stands in for: its last part, that part's size, and its last record in hexadecimal. */
export interface WholeFile {
  part: number;
  size: number;
  end: string;
}

const isWholeFile = (value: unknown): value is WholeFile =>
  isObject(value) && isCount(value.part) && isCount(value.size) && typeof value.end === 'string';

const damaged = () => corrupt('the index is damaged');

/** One array for each field, because like values compress better side by side. */
function catalogJson(
  { format, regions, outcomes = [], refersTo }: Catalog,
  checks: bigint[],
  whole?: WholeFile,
): string {
  const column = (pick: (region: Region, i: number) => unknown) => {
    const values = regions.map(pick);
    return values.some((value) => value !== undefined) ? values : undefined;
  };
  return JSON.stringify({
    format,
    refersTo: refersTo.length > 0 ? refersTo : undefined,
    name: column(({ tensor }) => tensor.name),
    dtype: column(({ tensor }) => tensor.dtype),
    shape: column(({ tensor }) => tensor.shape),
    storage: column(({ tensor }) => tensor.storage),
    gap: column(
      ({ offset }, i) => offset - (i === 0 ? 0 : regions[i - 1].offset + regions[i - 1].length),
    ),
    length: column(({ length }) => length),
    start: column(({ start }) => start),
    stored: column((_, i) => outcomes[i]?.storedBytes),
    snrDb: column((_, i) => outcomes[i]?.snrDb),
    step: column((_, i) => outcomes[i]?.step),
    exactBecause: column((_, i) => outcomes[i]?.exactBecause),
    copyOf: column((_, i) => outcomes[i]?.copyOf),
    floatBecause: column((_, i) => outcomes[i]?.floatBecause),
    expandedFor: column((_, i) => outcomes[i]?.expandedFor),
    calibrated: column((_, i) => outcomes[i]?.calibrated),
    hash: column((_, i) => outcomes[i]?.hash),
    whole,
    checks: checks.length > 1 ? checks.map((check) => check.toString(16)) : undefined,
  });
}

function parseChecks({ checks }: JsonObject, frames: number): bigint[] | undefined {
  if (checks === undefined) return undefined;
  const isHex = (check: unknown) => typeof check === 'string' && /^[\da-f]{1,16}$/.test(check);
  if (!Array.isArray(checks) || checks.length !== frames || !checks.every(isHex)) throw damaged();
  return checks.map((check) => BigInt(`0x${check}`));
}

function parseCatalog(json: JsonObject, originalBytes: number): Catalog {
  const list = (key: string): unknown[] => (Array.isArray(json[key]) ? json[key] : []);
  const strings = (key: string) => list(key).map(String);
  const numberAt = (key: string, i: number) => {
    const value = list(key)[i];
    return typeof value === 'number' ? value : undefined;
  };
  const stringAt = (key: string, i: number) => {
    const value = list(key)[i];
    return typeof value === 'string' ? value : undefined;
  };
  let end = 0;
  const regions = strings('name').map((name, i): Region => {
    const [dtype, shape, storage] = [list('dtype')[i], list('shape')[i], list('storage')[i]];
    const [gap, length, start] = ['gap', 'length', 'start'].map((key) => numberAt(key, i));
    const offset = end + (gap ?? Number.NaN);
    if (
      typeof dtype !== 'string' ||
      !isCount(offset) ||
      !isCount(length) ||
      offset + length > originalBytes
    )
      throw damaged();
    countElements(name, shape);
    end = offset + length;
    const tensor = {
      name,
      dtype,
      shape: shape as number[],
      storage: isObject(storage) ? (storage as Storage) : undefined,
    };
    return { tensor, offset, length, start };
  });
  const outcomes = regions.map((_, i): Outcome => {
    const [storedBytes, snrDb, step] = ['stored', 'snrDb', 'step'].map((key) => numberAt(key, i));
    const [exactBecause, copyOf, floatBecause] = ['exactBecause', 'copyOf', 'floatBecause'].map(
      (key) => stringAt(key, i),
    );
    return {
      storedBytes,
      snrDb,
      step,
      exactBecause,
      copyOf,
      floatBecause,
      calibrated: list('calibrated')[i] === true,
      expandedFor: stringAt('expandedFor', i),
      hash: stringAt('hash', i),
    };
  });
  return {
    format: FORMAT_NAMES.find((name) => name === json.format) ?? 'unknown',
    regions,
    outcomes,
    refersTo: strings('refersTo'),
  };
}

export function writeIndex(
  frames: { span: number; size: number; check: bigint }[],
  catalog?: Catalog,
  whole?: WholeFile,
): Uint8Array {
  const table = Uint32Array.from([
    frames.length,
    ...frames.flatMap(({ span, size }) => [span, size]),
  ]);
  const checks = frames.map(({ check }) => check);
  return concat([
    new Uint8Array(table.buffer),
    utf8(catalog ? catalogJson(catalog, checks, whole) : ''),
  ]);
}

export function parseIndex(
  bytes: Uint8Array,
  firstPosition: number,
): {
  frames: FrameEntry[];
  size: number;
  catalog?: Catalog;
  checks?: bigint[];
  whole?: WholeFile;
} {
  const view = viewOf(bytes);
  const tableEnd = bytes.length < 4 ? Infinity : 4 + 8 * view.getUint32(0, true);
  if (tableEnd > bytes.length) throw damaged();
  const frames: FrameEntry[] = [];
  let position = firstPosition;
  let offset = 0;
  for (let at = 4; at < tableEnd; at += 8) {
    const frame = {
      position,
      offset,
      span: view.getUint32(at, true),
      size: view.getUint32(at + 4, true),
    };
    frames.push(frame);
    position += frame.span;
    offset += frame.size;
  }
  if (tableEnd === bytes.length) return { frames, size: offset };
  const json = parseObject(bytes.subarray(tableEnd), 'the index');
  const checks = parseChecks(json, frames.length);
  return {
    frames,
    size: offset,
    catalog: parseCatalog(json, offset),
    checks,
    whole: isWholeFile(json.whole) ? json.whole : undefined,
  };
}
