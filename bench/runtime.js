// tensorpress/run beside onnxruntime-web, in Chromium, through session.run.
import { readFileSync } from 'node:fs';
import { compress, decompress } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { ISOLATED } from '../tests/browser/browser.js';
import { packageFile } from '../tests/interop/resources.js';
import { RUNNABLE } from '../tests/interop/runnable.js';
import { serve } from '../tests/js/server.js';
import { against, geometricMean, verdict } from './measure.js';
import { others } from './other-runtimes.js';
import { inPlainPage } from './plain-page.js';
import { products } from './products.js';

/** Runs in the page. Each contender has a runtime, a list of [path, workload], and threads. */
async function race({ contenders, hidesRelaxed, rounds }) {
  const { WORKLOADS } = await import('/tests/interop/workloads.js');
  const measure = await import('/bench/measure.js');
  const { validate } = WebAssembly;
  const RELAXED_MADD = ',253,133,2,';
  if (hidesRelaxed)
    WebAssembly.validate = (bytes) => !String(bytes).includes(RELAXED_MADD) && validate(bytes);
  const runs = [];
  for (const { isOurs, parts, threads = 1 } of contenders) {
    const ort = await import(
      isOurs ? '/dist/run.js' : '/peers/onnxruntime-web/dist/ort.wasm.min.mjs'
    );
    ort.env.wasm.numThreads = threads;
    const steps = [];
    for (const [path, workload] of parts)
      steps.push(
        await WORKLOADS[workload](
          ort,
          await ort.InferenceSession.create(path, { logSeverityLevel: 3 }),
        ),
      );
    runs.push(async () => {
      for (const step of steps) await step();
    });
  }
  // Idle threads spin for a while, so a turn must outlast the other's.
  const turnMs = contenders.some(({ threads }) => threads > 1) ? 400 : 100;
  return { seconds: Object.values(await measure.race(runs, { rounds, turnMs })) };
}

const FLOATS = Object.keys(RUNNABLE).filter((name) => !RUNNABLE[name].float);
const WHISPER = ['Whisper encoder', 'Whisper decoder'];
const asInt8 = (names) => names.map((name) => `${name}, int8`);
const milliseconds = (seconds) => Number((1e3 * seconds).toPrecision(3));

class Track {
  constructor(server) {
    this.server = server;
  }

  /** With `options`, the model as we compress it. */
  async part(name, options, workload = RUNNABLE[name].workload) {
    const path = `/${name.replace(/\W/g, '')}${options?.as ?? ''}.onnx`;
    const original = async () => readFileSync(await RUNNABLE[name].path());
    this.server.files[path] ??= options
      ? await decompress(await compress(await original(), options))
      : await original();
    return [path, workload];
  }

  parts(names, options, workload) {
    return Promise.all(names.map((name) => this.part(name, options, workload)));
  }

  async time(contenders, more) {
    const isSlow = contenders[0].parts.some(([, workload]) => /kokoro|spectrogram/.test(workload));
    return inPlainPage(this.server, race, { contenders, rounds: isSlow ? 2 : 4, ...more });
  }

  async row(what, ours, theirs, target, more) {
    const { seconds } = await this.time([{ isOurs: true, parts: ours }, { parts: theirs }], more);
    const ratio = seconds[1] / seconds[0];
    const row = {
      what,
      'ours, ms': milliseconds(seconds[0]),
      'onnxruntime-web': milliseconds(seconds[1]),
      ratio: against(ratio, target),
    };
    return Object.defineProperty(row, 'gain', { value: ratio });
  }

  forget() {
    for (const path of Object.keys(this.server.files))
      if (path.endsWith('.onnx')) delete this.server.files[path];
  }
}

const INT8 = { bits: 4, as: 'int8' };

async function quantized(track) {
  const rows = [];
  for (const [suffix, targets, more] of [
    ['', [2.2, 2.5]],
    [', without relaxed SIMD', [1.25, 1.4], { hidesRelaxed: true }],
  ]) {
    for (const [i, workload] of ['text', 'sentence'].entries()) {
      const [ours, theirs] = [
        await track.parts(['MiniLM'], INT8, workload),
        await track.parts(['MiniLM, int8'], undefined, workload),
      ];
      rows.push(
        await track.row(
          `MiniLM, our int8 over the published: ${[128, 16][i]} tokens${suffix}`,
          ours,
          theirs,
          targets[i],
          more,
        ),
      );
    }
  }
  for (const [what, names] of [
    ['MiniLM', ['MiniLM']],
    ['Whisper-tiny, 17 tokens', WHISPER],
    ['Kokoro', ['Kokoro']],
  ]) {
    const parts = await track.parts(asInt8(names));
    rows.push(await track.row(`${what}, the published int8`, parts, parts, 1.5));
  }
  rows.push(
    await track.row(
      'Whisper-tiny, our int8 over the published',
      await track.parts(WHISPER, INT8),
      await track.parts(asInt8(WHISPER)),
      2,
    ),
  );
  for (const name of ['OCR detector', 'OCR recogniser', 'YOLOv8'])
    rows.push(
      await track.row(
        `${name}, our int8 over the float`,
        await track.parts([name], { ...INT8, bits: 5 }),
        await track.parts([name]),
        2.2,
      ),
    );
  const builders = await track.parts(['SmolLM2, int4']);
  rows.push(
    await track.row("SmolLM2-135M, the builder's int4: a token after 128", builders, builders, 15),
  );
  return { title: 'Quantized models, on one thread', rows };
}

async function floats(track) {
  const rows = [];
  for (const name of FLOATS) {
    const parts = await track.parts([name]);
    rows.push(await track.row(name, parts, parts, name === 'ResNet-18' ? 3 : 1.1));
    track.forget();
  }
  rows.push({
    what: 'geometric mean',
    ratio: against(geometricMean(rows.map(({ gain }) => gain)), 1.6),
  });
  return { title: 'Float models, on one thread', rows };
}

async function threads(track) {
  const rows = [];
  track.server.quirks = () => ({ headers: ISOLATED });
  for (const name of ['MiniLM, int8', 'Whisper encoder', 'OCR detector', 'YOLOv8', 'ResNet-18']) {
    const parts = await track.parts([name]);
    const { seconds } = await track.time([
      { isOurs: true, parts },
      { isOurs: true, parts, threads: 2 },
      { parts, threads: 2 },
    ]);
    const [one, two, theirs] = seconds;
    rows.push({
      model: name,
      'ours, ms': milliseconds(two),
      'over one thread': against(one / two, 1.6),
      'onnxruntime-web': milliseconds(theirs),
      ratio: against(theirs / two, 1.1),
    });
  }
  track.server.quirks = () => ({});
  return { title: 'Two threads, on an isolated page', rows };
}

async function memory(track) {
  const rows = [];
  for (const name of [
    'MiniLM, int8',
    'Whisper encoder, int8',
    'Whisper decoder, int8',
    'SmolLM2, int4',
    'Piper',
    'OCR detector',
    'Silero VAD',
    'YOLOv8',
    'ResNet-18',
  ]) {
    const parts = await track.parts([name]);
    const peakOf = async (isOurs) => (await track.time([{ isOurs, parts }], { rounds: 1 })).memory;
    const [ours, theirs] = [await peakOf(true), await peakOf(false)];
    const most = name.startsWith('MiniLM') ? 0.5 : 1;
    rows.push({
      model: name,
      'ours, MB': Math.round(ours),
      'onnxruntime-web': Math.round(theirs),
      share: verdict((ours / theirs).toFixed(2), ours <= most * theirs),
    });
    track.forget();
  }
  return { title: "How far the page's peak memory grows", rows };
}

export default async function* ({ only = '' }) {
  const track = new Track(await serve({}, { '/peers/': packageFile(''), '/': root }));
  for (const [name, table] of Object.entries({
    quantized,
    floats,
    others,
    products,
    threads,
    memory,
  })) {
    if (name.match(only)) yield await table(track);
    track.forget();
  }
  track.server.close();
}
