// What `compress` says when it is done.

import { basename, dirname, join } from 'node:path';
import { groupBy } from '../base/collections.js';
import { bitsPerWeight, type ModelInfo } from '../model/describe.js';
import { statIfAny } from '../node/file-input.js';
import { tensorTable } from './inspect.js';
import { formatBytes, formatChange, formatPace, formatTable, plural, printable } from './text.js';

const SHOWN = 5;

/** A lone file has its external data beside it. */
function packedPathOf(path: string, input: string, output: string): string {
  if (statIfAny(output)?.isDirectory()) return join(output, `${path}.tpz`);
  return path === '' || path === basename(input) ? output : join(dirname(output), `${path}.tpz`);
}

export function summaryOf(
  input: string,
  output: string,
  info: ModelInfo,
  startedAt: number,
): string {
  const quantized = info.tensors.filter(({ snrDb }) => snrDb !== undefined);
  const kind = info.lossless
    ? 'lossless'
    : quantized.length === 0
      ? 'lossy'
      : `lossy, ${bitsPerWeight(quantized).toFixed(2)} bits per weight`;
  const { originalBytes: restoredBytes, inputBytes = restoredBytes } = info;
  const restores =
    inputBytes === restoredBytes ? '' : `, restores to ${formatBytes(restoredBytes)}`;
  const line = `${printable(output)}: ${formatChange(inputBytes, info.storedBytes)}, ${kind}${restores}, ${formatPace(inputBytes, startedAt)}`;
  const worst = quantized.sort((a, b) => Number(a.snrDb) - Number(b.snrDb)).slice(0, SHOWN);
  const exact = info.tensors
    .filter(({ exactBecause }) => exactBecause)
    .sort((a, b) => b.originalBytes - a.originalBytes);
  const reasons = exact
    .slice(0, SHOWN)
    .map(({ name, originalBytes, exactBecause = '' }) => [
      name,
      exactBecause,
      formatBytes(originalBytes),
    ]);
  const floats = info.tensors.flatMap(({ name, floatBecause, originalBytes }) =>
    floatBecause ? [[name, floatBecause, formatBytes(originalBytes)]] : [],
  );
  const expanded = [...groupBy(info.tensors, ({ expandedFor }) => expandedFor)].flatMap(
    ([op, its]) => (op ? `${plural(its.length, 'weight')} of ${printable(op)}` : []),
  );
  const updates = (info.updates ?? []).map(
    ({ path, from, storedBytes }) =>
      `${printable(packedPathOf(path, input, output))}.from-${from}: an update of ${formatBytes(storedBytes)}`,
  );
  return [
    [line, ...updates].join('\n'),
    worst.length > 0 &&
      `Quantized: ${quantized.length} of ${plural(info.tensors.length, 'tensor')}. The worst:\n${tensorTable(info, worst)}`,
    floats.length > 0 &&
      `Restored as floats${floats.length > SHOWN ? `, the first of ${floats.length} (inspect --json lists all)` : ''}:\n${formatTable([['tensor', 'because', 'size'], ...floats.slice(0, SHOWN)], 2)}`,
    expanded.length > 0 && `Stored as codes, but computed in floats: ${expanded.join(', ')}`,
    exact.length > 0 &&
      `Left exact${exact.length > SHOWN ? `, the largest of ${exact.length} (inspect lists all)` : ''}:\n${formatTable([['tensor', 'because', 'size'], ...reasons], 2)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
