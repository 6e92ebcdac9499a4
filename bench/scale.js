// The command on files that are very large, have very many tensors, or are past a limit.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { initializer, node, onnxModel } from '../tests/js/onnx-builder.js';
import { OVERSIZED, refusalOf } from '../tests/js/oversized.js';
import { normal, watchedCli, withHeader } from '../tests/js/support.js';
import { verdict } from './measure.js';

const BLOCK = 50e6;

/** One float32 matrix, so that offsets within a tensor pass 2 and 4 GiB too. */
function writeLarge(path, bytes) {
  const shape = [bytes / 4000, 1000];
  writeFileSync(path, withHeader({ w: { dtype: 'F32', shape, data_offsets: [0, bytes] } }));
  const weights = normal(BLOCK / 4);
  for (let at = 0; at < bytes; at += BLOCK) appendFileSync(path, weights.fill(at / bytes, 0, 1));
}

function writeMany(path, tensors) {
  const names = Array.from({ length: tensors }, (_, i) => `w${i}`);
  const nodes = names.map((name) => node('MatMul', ['x', name], [`${name}y`]));
  const values = normal(64 * tensors);
  const initializers = names.map((name, i) =>
    initializer(name, [8, 8], values.subarray(64 * i, 64 * (i + 1))),
  );
  writeFileSync(path, onnxModel({ shape: [8], nodes, initializers }));
}

function scaleRow(file, path, flags = []) {
  const row = { file, MB: statSync(path).size / 1e6 };
  for (const [job, ...args] of [
    ['compress', path, '--force', ...flags],
    ['inspect', `${path}.tpz`],
    ['decompress', `${path}.tpz`, '-o', `${path}.back`],
  ]) {
    const { status, err, seconds, megabytes } = watchedCli([job, ...args]);
    if (status !== 0) throw new Error(err);
    row[job] = `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;
  }
  if (flags.length === 0) execFileSync('cmp', [path, `${path}.back`]);
  rmSync(`${path}.back`);
  return row;
}

function refusalRow(name, path) {
  const { code, seconds, megabytes } = refusalOf(name, path);
  if (code !== 'LIMIT') throw new Error(`${name} was not refused`);
  return {
    'past the limit': name,
    seconds: verdict(seconds.toFixed(2), seconds < 1),
    'peak MB': verdict(megabytes.toFixed(0), megabytes < 512),
  };
}

export default function () {
  const folder = mkdtempSync(join(tmpdir(), 'tensorpress-bench-'));
  const path = join(folder, 'model');
  const rows = [];
  try {
    for (const bytes of [0.5e9, 5e9]) {
      writeLarge(path, bytes);
      rows.push(scaleRow('one tensor', path), scaleRow('the same, --bits 5', path, ['--bits=5']));
    }
    for (const tensors of [1e4, 1e5]) {
      writeMany(path, tensors);
      rows.push(scaleRow(`ONNX, ${tensors.toLocaleString('en')} tensors`, path));
    }
    return [
      { title: 'Time and peak resident size (targets: linear; under 300 MB for 5 GB)', rows },
      {
        title: 'Refusals (targets: within a second, and under 512 MB)',
        rows: Object.keys(OVERSIZED).map((name) => refusalRow(name, path)),
      },
    ];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
