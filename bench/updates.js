import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress, decompress, inspect, openModel } from 'tensorpress';
import { condaPrefix, programsIn } from '../scripts/toolchain.js';
import { hubFile } from '../tests/interop/resources.js';
import { bytesOf, normal } from '../tests/js/support.js';
import { gunzip } from './lossless.js';
import { against, race, verdict } from './measure.js';
import { scratch } from './python-peer.js';

const load = async (repository) => readFileSync(await hubFile(repository));

function patchBytes(older, newer) {
  const [from, to] = Object.entries({ older, newer }).map(([name, bytes]) => {
    writeFileSync(scratch(name), bytes);
    return scratch(name);
  });
  execFileSync(
    join(programsIn(condaPrefix('zstd', ['zstd'])), 'zstd'),
    ['-qf', '--patch-from', from, to, '-o', scratch('patch')],
    { stdio: 'ignore' },
  );
  return statSync(scratch('patch')).size;
}

/** `targets` are the update's share of the original if lossless, and of the whole .tpz if not. */
async function rowsFor(versions, older, newer, targets) {
  const gzipped = gzipSync(newer);
  const rows = [];
  for (const bits of [undefined, 5]) {
    const base = await compress(older, { bits });
    const [update, whole] = [
      await compress(newer, { bits, base }),
      await compress(newer, { bits, base, whole: true }),
    ];
    const restored = await decompress(update, { base });
    if (Buffer.compare(restored, await decompress(whole)) !== 0)
      throw new Error(`${versions}: the two files differ`);
    const time = await race(
      {
        apply: () => decompress(update, { base, threads: 1 }),
        gunzip: () => gunzip(gzipped, newer.length),
      },
      { rounds: 2, collect: true },
    );
    const total = bits ? whole.length : newer.length;
    const target = await targets(bits, whole, total);
    rows.push({
      versions,
      mode: bits ? `--bits ${bits}` : 'lossless',
      'whole .tpz, MB': whole.length / 1e6,
      'update, MB': update.length / 1e6,
      share: verdict((update.length / total).toPrecision(3), update.length / total <= target),
      target,
      'zstd --patch-from, MB': (bits ? patchBytes(base, whole) : patchBytes(older, newer)) / 1e6,
      'applied, over gunzip': against(time.gunzip / time.apply, 1.5),
    });
  }
  return rows;
}

async function lastLayerRows(older) {
  const name = 'pre_classifier.weight';
  const { data } = await (await openModel(older)).get(name);
  const newer = Buffer.from(older);
  newer.set(bytesOf(normal(data.length)), older.indexOf(bytesOf(data)));
  const target = async (_, whole, total) =>
    (await inspect(whole)).tensors.find((tensor) => tensor.name === name).storedBytes / total +
    0.001;
  return rowsFor('the SST-2 model, with one layer drawn anew', older, newer, target);
}

export default async function () {
  const sst2 = await load('distilbert/distilbert-base-uncased-finetuned-sst-2-english');
  const rows = [
    ...(await rowsFor(
      'DistilBERT to SST-2',
      await load('distilbert/distilbert-base-uncased'),
      sst2,
      (bits) => (bits ? 0.25 : 0.55),
    )),
    ...(await rowsFor(
      'SmolLM2-135M to Instruct',
      await load('HuggingFaceTB/SmolLM2-135M'),
      await load('HuggingFaceTB/SmolLM2-135M-Instruct'),
      (bits) => (bits ? 0.42 : 0.48),
    )),
    ...(await lastLayerRows(sst2)),
  ];
  return [
    { title: 'The share is of the original if lossless, and otherwise of the whole .tpz', rows },
  ];
}
