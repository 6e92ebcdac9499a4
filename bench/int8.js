// Beside the int8 file that a team would ship, at no more output error, in Chromium.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { compress, decompress, init } from 'tensorpress';
import { run } from '../scripts/shell.js';
import { MINILM_INT8 } from '../tests/interop/models.js';
import { hubFile } from '../tests/interop/resources.js';
import { megabytes } from './command.js';
import { raceLoads, SENTENCES } from './first-result.js';
import { distilGpt2, MODELS } from './lossy-models.js';
import { verdict } from './measure.js';
import { ask, scratch } from './python-peer.js';

const MOST_TRIALS = 5;
// An error falls by about this factor with each bit.
const ERROR_PER_BIT = 3.5;

/** The smallest of a few tries that stays within the error, or else the last. */
async function smallestWithin(limit, score, model, options, firstBits, trials) {
  let [bits, best, last] = [firstBits];
  for (let trial = 0; trial < trials && !(best?.error > 0.96 * limit); trial++) {
    const packed = await compress(model, { ...options, bits });
    last = { packed, bits, ...(await score(await decompress(packed))) };
    if (last.error <= limit && !(best?.packed.length < packed.length)) best = last;
    const missingBits = Math.log(last.error / (0.98 * limit)) / Math.log(ERROR_PER_BIT);
    bits = Number((bits + missingBits).toFixed(2));
  }
  return best ?? last;
}

async function quantizeDynamic(path) {
  await ask('dynamic_int8', path, scratch('int8.onnx'));
  return readFileSync(scratch('int8.onnx'));
}

async function tableFor(
  name,
  { path, metric, judge, statistics, samples },
  { rival, inputs, runs, isHeadline },
) {
  const [original, score] = [readFileSync(path), await judge()];
  const int8 = {
    file: isHeadline ? 'the published int8 file, gzipped' : 'quantize_dynamic, gzipped',
    packed: gzipSync(rival),
    ...(await score(rival)),
  };
  const contenders = { '/int8': int8 };
  // quantize_dynamic errs too much for its error to be worth matching.
  const trials = isHeadline ? MOST_TRIALS : 1;
  const add = async (file, limit, model, options, mostBytes) => {
    const found = await smallestWithin(
      limit,
      score,
      model,
      options,
      options.statistics ? 3.5 : 4,
      trials,
    );
    contenders[`/${Object.keys(contenders).length}.tpz`] = {
      ...found,
      file: `${file}, --bits ${found.bits}`,
      limit,
      mostBytes,
    };
  };
  await add(
    'calibrated, as int8',
    int8.error,
    original,
    { as: 'int8', statistics: await statistics(samples) },
    isHeadline && 10e6,
  );
  if (isHeadline) {
    await add('no samples, as int8', int8.error, original, { as: 'int8' });
    await add('from the int8 file alone', 1.5 * int8.error, rival, {}, 12.5e6);
  }
  const loads = await raceLoads(
    Object.fromEntries(Object.entries(contenders).map(([url, { packed }]) => [url, packed])),
    inputs,
  );
  const theirs = loads['/int8'];
  const rows = Object.entries(contenders).map(
    ([url, { file, packed, error, note, limit = error, mostBytes }]) => {
      const { seconds, memory, inference } = loads[url];
      return {
        file,
        'download, MB': verdict(
          (packed.length / 1e6).toFixed(2),
          packed.length <= (mostBytes || int8.packed.length),
        ),
        [metric]: verdict(error.toPrecision(2), error <= limit),
        also: note,
        'first result, s': verdict(
          seconds.toFixed(2),
          url !== '/1.tpz' || 1.35 * seconds <= theirs.seconds,
        ),
        'peak memory, MB': verdict(memory.toFixed(0), memory <= 1.15 * theirs.memory),
        ...Object.fromEntries(
          runs.map((run, i) => [
            `${run}, ms`,
            verdict(inference[i].toFixed(1), inference[i] <= 1.2 * theirs.inference[i]),
          ]),
        ),
      };
    },
  );
  const sizes = isHeadline ? '10 MB calibrated, 12.5 MB from int8; ' : '';
  return {
    title: `${name} (targets: ${sizes}1.35× sooner; memory within 1.15×; runs within 1.2×)`,
    rows,
  };
}

/** The OCR model has opset 9, which the rival does not take. */
async function withOpset11(model) {
  await ask('raise_opset', model.path, 11, scratch('raised.onnx'));
  return { ...model, path: scratch('raised.onnx') };
}

async function kokoro() {
  const [floats, rival] = await Promise.all(
    ['model', 'model_quantized'].map((name) =>
      hubFile('onnx-community/Kokoro-82M-v1.0-ONNX', `onnx/${name}.onnx`),
    ),
  );
  const packed = await compress(readFileSync(floats), { bits: 6, as: 'int8' });
  writeFileSync(scratch('kokoro.onnx'), await decompress(packed));
  const script = fileURLToPath(new URL('wasm-heap.js', import.meta.url));
  const [theirs, ours] = [rival, scratch('kokoro.onnx')].map((path) =>
    JSON.parse(run(process.execPath, [script, path], { quiet: true })),
  );
  const rowOf = (file, { length }, { heap, pace }) => ({
    file,
    'download, MB': megabytes(length),
    'wasm heap, MB': verdict((heap / 1e6).toFixed(0), heap <= 1.25 * theirs.heap),
    'a second of speech, s': pace.toFixed(1),
  });
  return {
    title: 'Kokoro, in Node (target: a heap within 1.25×)',
    rows: [
      rowOf('the published int8 file, gzipped', gzipSync(readFileSync(rival)), theirs),
      rowOf('no samples, as int8, --bits 6', packed, ours),
    ],
  };
}

const FROM_EMPTY_CACHE = [
  [1, 16],
  [1, 12, 0, 64],
];
const FROM_FULL_CACHE = [
  [1, 1],
  [1, 12, 128, 64],
];

const TABLES = {
  minilm: () =>
    tableFor('MiniLM', MODELS.MiniLM, {
      rival: readFileSync(MINILM_INT8),
      inputs: SENTENCES,
      runs: ['16 tokens', '128 tokens'],
      isHeadline: true,
    }),
  async distilgpt2() {
    const decoder = await distilGpt2();
    return tableFor('DistilGPT-2', decoder, {
      rival: await quantizeDynamic(decoder.path),
      inputs: { type: 'int64', runs: [FROM_EMPTY_CACHE, FROM_FULL_CACHE] },
      runs: ['16 tokens', 'one more after 128'],
    });
  },
  async ocr() {
    const ocr = await withOpset11(MODELS.OCR);
    return tableFor('OCR', ocr, {
      rival: await quantizeDynamic(ocr.path),
      inputs: { type: 'float32', runs: [[[1, 3, 48, 256]]] },
      runs: ['a line'],
    });
  },
  kokoro,
};

export default async function* ({ only = '' }) {
  await init();
  for (const [name, table] of Object.entries(TABLES)) if (name.match(only)) yield table();
}
