import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { bytesOf, checkedText } from '../base/bytes.js';
import { corrupt, located, unsupported } from '../base/errors.js';
import { copyRows } from '../engine/batches.js';
import { init } from '../engine/init.js';
import { Cursor } from '../io/cursor.js';
import type { ByteSource } from '../io/reader.js';
import { CompressedMatrix } from '../kaldi/compressed-matrix.js';
import { placeOf, readObject } from '../kaldi/scan.js';
import { Tensor } from '../tensor/tensor.js';
import { fileInput, pathOf, readWholeFile } from './file-input.js';

// Segment times are rounded, so Kaldi lets a range of rows end a little past the last one.
const ROW_SLACK = 3;

function parseLine(line: string): { key: string; path: string; offset: number; range?: string } {
  const [, key, target] = /^(\S+)\s+(.*)$/.exec(line) ?? [];
  if (!target) throw corrupt('expected a key and a path');
  const [, path, offset = 0, range] = /^(.*?)(?::(\d+))?(?:\[([^[\]]*)\])?$/.exec(target) ?? [];
  if (/^\||\|$|^-$/.test(path.trim()))
    throw unsupported(`"${key}" comes from a shell pipe, which is never run`);
  return { key, path, offset: Number(offset), range };
}

function parseRange(text: string, size: number, slack = 0): [start: number, count: number] {
  if (text === ':') return [0, size];
  const [first, last] = /^(\d+):(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (first <= last && first < size && last < size + slack)
    return [first, Math.min(last + 1, size) - first];
  throw corrupt(`the range ${text} does not fit a size of ${size}`);
}

function cut(value: Tensor | CompressedMatrix, range: string): Tensor {
  const shape = value instanceof CompressedMatrix ? [value.rows, value.cols] : value.shape;
  const ranges = range.replace(/\s/g, '').split(',');
  if (ranges.length > shape.length) throw corrupt(`the range [${range}] has too many parts`);
  const [allRows, allCols = 1] = shape;
  const [row, rows] = parseRange(ranges[0], allRows, ROW_SLACK);
  const [col, cols] = parseRange(ranges[1] ?? ':', allCols);
  if (value instanceof CompressedMatrix) return value.block(row, rows, col, cols);
  const block = Tensor.zeros(value.dtype, [rows, cols].slice(0, shape.length));
  const size = value.itemSize;
  copyRows(
    [bytesOf(value.data), (row * allCols + col) * size, allCols * size],
    [bytesOf(block.data), 0, cols * size],
    rows,
    cols * size,
  );
  return block;
}

/** The entries of a Kaldi script file. A relative path is tried from the working folder, as Kaldi does, then from the script's. */
export async function* readScp(
  script: string | URL,
): AsyncIterable<[key: string, value: Tensor | CompressedMatrix]> {
  const scriptPath = pathOf('script', script);
  await init();
  const bytes = await readWholeFile(scriptPath);
  const lines = checkedText(bytes, scriptPath, 'a Kaldi script').split(/\r\n?|\n/);
  let archive: { path: string; source: ByteSource } | undefined;
  let place = '';
  try {
    for (const [i, line] of lines.entries()) {
      if (line.trim() === '') continue;
      place = `${scriptPath}, line ${i + 1}`;
      const { key, path, offset, range } = parseLine(line.trim());
      place += `, ${placeOf(key, offset)}`;
      if (archive?.path !== path) {
        await archive?.source.close?.();
        archive = {
          path,
          ...(await fileInput(existsSync(path) ? path : resolve(dirname(scriptPath), path)).open(
            {},
          )),
        };
      }
      const value = await readObject(new Cursor(archive.source, offset));
      yield [key, range === undefined ? value : cut(value, range)];
    }
  } catch (error) {
    throw located(place, error);
  } finally {
    await archive?.source.close?.();
  }
}
