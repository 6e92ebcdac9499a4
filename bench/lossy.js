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
  writeArk,
} from 'tensorpress';
import { say } from '../scripts/shell.js';
import { MINILM_INT8 } from '../tests/interop/models.js';
import { python } from '../tests/interop/resources.js';
import { collect, normal, readAll, safetensors, snrOf, valuesOf } from '../tests/js/support.js';
import { DETECTOR, MODELS, piper } from './lossy-models.js';
import { peerResults } from './lossy-peers.js';
import { verdict } from './measure.js';
import { scratch } from './python-peer.js';

const BITS = [2.5, 3.25, 4, 5, 6.5, 8.5];
const CALIBRATED_BITS = [2, 3, 4];
const FEW_SAMPLES = 4;

/** Our size at this error, between the points of a curve; past its ends, the end's or nothing. */
function bytesAt(curve, error) {
  const i = curve.findIndex((point) => point.error <= error);
  if (i <= 0) return curve[i]?.bytes;
  const [a, b] = [curve[i - 1], curve[i]];
  return a.bytes + ((b.bytes - a.bytes) * Math.log(a.error / error)) / Math.log(a.error / b.error);
}

async function measure(name, { path, metric, judge, statistics, samples }) {
  say(name);
  const original = readFileSync(path);
  const score = await judge();
  const point = async (options) => {
    const packed = await compress(original, options);
    return { bytes: packed.length, ...(await score(await decompress(packed))) };
  };
  const result = {
    name,
    metric,
    size: original.length,
    samples,
    plain: [],
    calibrated: [],
    peers: [],
  };
  for (const bits of BITS) result.plain.push(await point({ bits }));
  if (statistics) {
    const many = await statistics(samples);
    for (const bits of CALIBRATED_BITS)
      result.calibrated.push(await point({ bits, statistics: many }));
    result.few = await point({ bits: 4, statistics: await statistics(FEW_SAMPLES) });
  }
  // The peers take only float32.
  for await (const { model, ...peer } of name.startsWith('Smol') ? [] : peerResults(original))
    result.peers.push({ ...peer, ...(await score(model)) });
  if (name === 'MiniLM')
    result.peers.push({
      name: 'int8 ONNX',
      bytes: gzipSync(readFileSync(MINILM_INT8)).length,
      ...(await score(readFileSync(MINILM_INT8))),
    });
  return result;
}

function saving(curve, { bytes, error }, target) {
  const saved = 100 - (100 * bytesAt(curve, error)) / bytes;
  const isPastEnd = curve[0].error <= error;
  return verdict(
    Number.isNaN(saved) ? 'not reached' : `${isPastEnd ? 'over ' : ''}${saved.toFixed(0)}%`,
    saved >= target,
  );
}

const savingRow = ({ name, plain, peers }) => ({
  model: name,
  ...Object.fromEntries(peers.map((peer) => [peer.name, saving(plain, peer, 15)])),
});

function calibrationRow({ name, samples, plain, calibrated, few }) {
  const dataFree = plain[BITS.indexOf(4)];
  return {
    model: name,
    samples,
    'error with none': dataFree.error.toPrecision(2),
    [`with ${FEW_SAMPLES}`]: verdict(few.error.toPrecision(2), few.error <= dataFree.error),
    'with all': calibrated.at(-1).error.toPrecision(2),
    'bytes saved at the error with none': saving(calibrated, dataFree, 15),
  };
}

function minilmRows({ plain, calibrated, peers }) {
  return [
    ['none', plain, 10],
    ['400', calibrated, 9],
  ].map(([samples, curve, target]) => {
    const megabytes = bytesAt(curve, peers.at(-1).error) / 1e6;
    return { samples, MB: verdict(megabytes.toFixed(2), megabytes <= target), target };
  });
}

async function shannonRows() {
  const values = normal(2 ** 20);
  const model = safetensors({ w: ['F32', [1024, 1024], values] });
  const rows = [];
  for (const bits of [1, 2, 4]) {
    const packed = await compress(model, { bits });
    const distance =
      (20 * Math.log10(2) * 8 * packed.length) / values.length -
      snrOf(values, await valuesOf(packed, 'w'));
    rows.push({ bits, dB: verdict(distance.toFixed(2), distance <= 0.75) });
  }
  return rows;
}

async function speechRows() {
  const { path, distanceOf, statistics: calibrateOn } = await piper();
  const [original, statistics] = [readFileSync(path), await calibrateOn(32)];
  const distanceAt = async (options) =>
    distanceOf(await decompress(await compress(original, options)));
  const rows = [];
  for (const bits of [4, 6]) {
    const [dataFree, calibrated] = [
      await distanceAt({ bits }),
      await distanceAt({ bits, statistics }),
    ];
    rows.push({
      bits,
      'no samples': dataFree.toFixed(2),
      '32 samples': verdict(calibrated.toFixed(2), calibrated < dataFree),
    });
  }
  return rows;
}

/** With the options of first-answer.js. */
async function firstAnswerRows() {
  const rows = [];
  for (const [model, { path, judge }, options] of [
    ['OCR detector, --bits 6.5 --as int8', DETECTOR, { bits: 6.5, as: 'int8' }],
    ['OCR recogniser, the same', MODELS.OCR, { bits: 6.5, as: 'int8' }],
    ['Silero VAD, --bits 7', MODELS['Silero VAD'], { bits: 7 }],
  ]) {
    const restored = await decompress(await compress(readFileSync(path), options));
    const { error, note } = await (await judge())(restored);
    rows.push({ model, KL: error.toPrecision(2), also: note });
  }
  return rows;
}

function plot(results) {
  const chart = echarts.init(null, null, { renderer: 'svg', ssr: true, width: 900, height: 780 });
  const place = (i) => ({ left: 65 + 295 * (i % 3), top: 70 + 240 * Math.floor(i / 3) });
  const series = results.flatMap(({ plain, calibrated, peers }, i) =>
    [
      ['tensorpress', 'line', plain],
      ['tensorpress, calibrated', 'line', calibrated],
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
  return [
    { title: 'At --bits 5, without samples', rows: atFive },
    { title: 'The small files of the first answer', rows: await firstAnswerRows() },
    {
      title: "Bytes saved at each peer's output error, without samples (target: 15%)",
      rows: results.filter(({ peers }) => peers.length > 0).map(savingRow),
    },
    {
      title: 'Calibration, at --bits 4 (targets: 15% saved; no worse with few samples)',
      rows: results.filter(({ few }) => few).map(calibrationRow),
    },
    { title: 'MiniLM as floats, at the error of its int8 file', rows: minilmRows(results[0]) },
    {
      title: "Piper's spectral distance from the original, in dB (target: less with samples)",
      rows: await speechRows(),
    },
    {
      title:
        "Normal values: the distance from Shannon's bound, with all overhead (target: 0.75 dB)",
      rows: await shannonRows(),
    },
    {
      title: 'Ten seconds of 80 filter-bank features, of a synthetic buzz',
      rows: await kaldiRows(),
    },
  ];
}
