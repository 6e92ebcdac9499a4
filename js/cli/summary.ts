// What `compress` says when it is done.

import { groupBy } from '../base/collections.js';
import { outputNameOf } from '../job/output.js';
import { bitsPerWeight } from '../model/describe.js';
import type { DiskJobResult } from '../node/disk-job.js';
import {
  formatBytes,
  formatChange,
  formatPace,
  formatTable,
  plural,
  printable,
} from '../report/text.js';

const SHOWN = 5;

export function summaryOf(
  output: string,
  { info, outputs }: DiskJobResult,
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
      `${printable(outputNameOf({ names: outputs }, { path, from }))}: an update of ${formatBytes(storedBytes)}`,
  );
  return [
    [line, ...updates].join('\n'),
    floats.length > 0 &&
      `Restored as floats${floats.length > SHOWN ? `, the first of ${floats.length} (inspect --json lists all)` : ''}:\n${formatTable([['tensor', 'because', 'size'], ...floats.slice(0, SHOWN)], 2)}`,
    expanded.length > 0 && `Stored as integers, but computed in floats: ${expanded.join(', ')}`,
    exact.length > 0 &&
      `Left exact${exact.length > SHOWN ? `, the largest of ${exact.length} (inspect lists all)` : ''}:\n${formatTable([['tensor', 'because', 'size'], ...reasons], 2)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
