import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as echarts from 'echarts';
import {
  CompressedMatrix,
  compare,
  compress,
  decompress,
  init,
  readArk,
  tune,
  writeArk,
} from 'tensorpress';
import { MINILM_INT8, MINILM_ONNX } from '../tests/interop/models.js';
import { python } from '../tests/interop/resources.js';
import { collect, readAll } from '../tests/js/support.js';
import { copyThroughWasm } from './copy-limit.js';
import { gunzip } from './lossless.js';
import { finish, MODELS, scratch } from './lossy-models.js';
import { peerResults } from './lossy-peers.js';
import { against, megabytesPerSecond, race, verdict } from './measure.js';

const BITS = [2.5, 3, 4, 5, 6, 7.5, 9];
// Each call of GPT-2's `evaluate` takes ten seconds, so its tuning is for those who ask.
const TUNES = (name) => name !== 'GPT-2' || process.env.TUNE_ALL;

/** Our size at this error, between the points of a curve; past its ends, the end's or nothing. */
function bytesAt(curve, error) {
  const i = curve.findIndex((point) => point.error <= error);
  if (i <= 0) return curve[i]?.bytes;
  const [a, b] = [curve[i - 1], curve[i]];
  return a.bytes + ((b.bytes - a.bytes) * Math.log(a.error / error)) / Math.log(a.error / b.error);
}

async function measure(name, { path, metric, judge }) {
  const original = readFileSync(path);
  const score = await judge('test');
  const point = async (options) => {
    const packed = await compress(original, options);
    return { bytes: packed.length, ...(await score(await decompress(packed))) };
  };
  const result = { name, metric, size: original.length, plain: [], tuned: [], peers: [] };
  for (const bits of BITS) result.plain.push(await point({ bits }));
  if (TUNES(name)) {
    const tuning = await judge('tuning');
    const plan = await tune(original, {
      bits: 5,
      evaluate: async (model) => (await tuning(model)).error,
    });
    // One plan's proportions serve for the whole curve.
    for (const bits of BITS) {
      const steps = Object.fromEntries(
        Object.entries(plan.steps).map(([tensor, step]) => [tensor, step * 2 ** (5 - bits)]),
      );
      result.tuned.push(await point({ plan: { ...plan, steps } }));
    }
  }
  for await (const { model, ...peer } of peerResults(original))
    result.peers.push({ ...peer, ...(await score(model)) });
  if (name === 'MiniLM')
    result.peers.push({
      name: 'int8 ONNX',
      bytes: gzipSync(readFileSync(MINILM_INT8)).length,
      ...(await score(readFileSync(MINILM_INT8))),
    });
  return result;
}

function savingRows({ name, plain, tuned, peers }) {
  return [
    ['no', plain, 15],
    ['yes', tuned, 25],
  ]
    .filter(([, curve]) => curve.length > 0)
    .map(([isTuned, curve, usual]) => {
      const cell = (peer) => {
        const saved = 100 - (100 * bytesAt(curve, peer.error)) / peer.bytes;
        return verdict(
          Number.isNaN(saved) ? 'not reached' : `${saved.toFixed(0)}%`,
          saved >= ({ 'TF.js uint8': 35, 'int8 ONNX': 50 }[peer.name] ?? usual),
        );
      };
      return {
        model: name,
        tuned: isTuned,
        ...Object.fromEntries(peers.map((peer) => [peer.name, cell(peer)])),
      };
    });
}

function plot(results) {
  const chart = echarts.init(null, null, { renderer: 'svg', ssr: true, width: 900, height: 540 });
  const place = (i) => ({ left: 65 + 295 * (i % 3), top: 70 + 240 * Math.floor(i / 3) });
  const series = results.flatMap(({ plain, tuned, peers }, i) =>
    [
      ['tensorpress', 'line', plain],
      ['tensorpress, tuned', 'line', tuned],
      ...peers.map((peer) => [peer.name, 'scatter', [peer]]),
    ].map(([name, type, points]) => ({
      name,
      type,
      xAxisIndex: i,
      yAxisIndex: i,
      data: points.map(({ bytes, error }) => [bytes / 1e6, error]),
    })),
  );
  chart.setOption({
    animation: false,
    backgroundColor: '#fff',
    legend: { top: 8 },
    title: results.map(({ name, metric }, i) => ({
      text: `${name}: ${metric}`,
      left: place(i).left,
      top: place(i).top - 28,
      textAlign: 'left',
      textStyle: { fontSize: 13 },
    })),
    grid: results.map((_, i) => ({ ...place(i), width: 220, height: 170 })),
    xAxis: results.map((_, gridIndex) => ({
      gridIndex,
      scale: true,
      splitNumber: 3,
      axisLabel: { formatter: '{value} MB' },
    })),
    yAxis: results.map((_, gridIndex) => ({
      gridIndex,
      type: 'log',
      axisLabel: { formatter: (value) => value.toExponential(0) },
    })),
    series,
  });
  writeFileSync(new URL('../docs/error-by-size.svg', import.meta.url), chart.renderToSVGString());
  chart.dispose();
}

async function speedRows() {
  const original = readFileSync(MINILM_ONNX);
  const options = { bits: 5, threads: 1 };
  const [packed, gzipped] = [await compress(original, options), gzipSync(original)];
  const time = await race(
    {
      compress: () => compress(original, options),
      'gzip -6': () => gzipSync(original),
      copyIn: () => copyThroughWasm(original, packed.length),
      decompress: () => decompress(packed, options),
      gunzip: () => gunzip(gzipped, original.length),
      copyOut: () => copyThroughWasm(packed, original.length),
    },
    { rounds: 3, collect: true },
  );
  const speed = (name) => megabytesPerSecond(original.length, time[name]);
  return [
    ['compress', 'gzip -6', 'copyIn'],
    ['decompress', 'gunzip', 'copyOut'],
  ].map(([job, peer, copy]) => ({
    job,
    'MB/s': speed(job),
    'copy alone': speed(copy),
    peer,
    'its MB/s': speed(peer),
    ratio: against(time[peer] / time[job], 4),
  }));
}

async function kaldiRows() {
  python(new URL('../tests/interop/python/kaldi_peer.py', import.meta.url), 'write', scratch(''));
  const [[key, features]] = await collect(readArk(readFileSync(scratch('plain.ark'))));
  const [plain, cm] = await Promise.all(
    [features, CompressedMatrix.from(features)].map((value) => readAll(writeArk([[key, value]]))),
  );
  const files = { "Kaldi's CM": cm };
  for (const bits of [4, 5, 6, 8]) files[`--bits ${bits}`] = await compress(plain, { bits });
  return Promise.all(
    Object.entries(files).map(async ([coding, file]) => ({
      coding,
      'bits a value': (8 * file.length) / features.size,
      'SNR, dB': (await compare(plain, file))[0].snrDb,
    })),
  );
}

export default async function ({ write }) {
  await init();
  const results = [];
  for (const [name, model] of Object.entries(MODELS)) results.push(await measure(name, model));
  if (write) plot(results);
  const atFive = results.map(({ name, metric, size, plain }) => {
    const { bytes, error, note } = plain[BITS.indexOf(5)];
    return {
      model: name,
      'original, MB': size / 1e6,
      MB: bytes / 1e6,
      'output error': `${metric} ${error.toPrecision(2)}`,
      also: note,
    };
  });
  const tables = [
    { title: 'At --bits 5, without tuning', rows: atFive },
    {
      title:
        "Bytes saved at each peer's output error (targets: 15%, or 25% tuned; 35% for TF.js; 50% for int8 ONNX)",
      rows: results.flatMap(savingRows),
    },
    { title: 'Speed on MiniLM at 5 bits (target: 4×)', rows: await speedRows() },
    {
      title: 'Ten seconds of 80 filter-bank features, of a synthetic buzz',
      rows: await kaldiRows(),
    },
  ];
  finish();
  return tables;
}
