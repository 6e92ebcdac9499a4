// tensorpress/run beside LiteRT.js and wllama, each on a model in its own format.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root, run } from '../scripts/shell.js';
import { condaPrefix, programsIn, pythonTools } from '../scripts/toolchain.js';
import { HANDS } from '../tests/interop/models.js';
import { here, python } from '../tests/interop/resources.js';
import { smolLmSource } from '../tests/interop/smollm.js';
import { against } from './measure.js';
import { inPlainPage } from './plain-page.js';
import { scratch } from './python-peer.js';

/** Runs in the page. */
async function raceLiteRt() {
  const [ours, lite, { race }] = await Promise.all(
    ['/dist/run.js', '/litert.js', '/bench/measure.js'].map((path) => import(path)),
  );
  await lite.loadLiteRt('/peers/@litertjs/core/wasm/');
  const model = await lite.loadAndCompile('/hands.tflite', { accelerator: 'wasm' });
  const session = await ours.InferenceSession.create('/hands.onnx');
  const pixels = 224 * 224;
  const last = new Float32Array(3 * pixels).map((_, i) => (1 + Math.sin(i / 700)) / 2);
  const first = last.map((_, i) => last[3 * (i % pixels) + Math.floor(i / pixels)]);
  const contenders = {
    async ours() {
      const feeds = {
        [session.inputNames[0]]: new ours.Tensor('float32', first, [1, 3, 224, 224]),
      };
      return (await session.run(feeds))[session.outputNames[0]].data;
    },
    async theirs() {
      const input = new lite.Tensor(last, [1, 224, 224, 3]);
      const outputs = await model.run(input);
      const landmarks = await outputs[0].data();
      for (const tensor of [input, ...outputs]) tensor.delete();
      return landmarks;
    },
  };
  const [own, expected] = [await contenders.ours(), await contenders.theirs()];
  if (!expected.every((value, i) => Math.abs(value - own[i]) < 0.05))
    throw new Error(`the two differ: ${own} and ${expected}`);
  return race(contenders, { turnMs: 150 });
}

/** Runs in the page. wllama's time is its own figure, which leaves its JavaScript out. */
async function raceWllama({ parts: [[path, workload]] }) {
  const [ours, { Wllama }, { WORKLOADS }, { race }] = await Promise.all(
    [
      '/dist/run.js',
      '/peers/@wllama/wllama/esm/index.js',
      '/tests/interop/workloads.js',
      '/bench/measure.js',
    ].map((one) => import(one)),
  );
  const wllama = new Wllama({ default: '/peers/@wllama/wllama/esm/wasm/wllama.wasm' });
  await wllama.loadModel([await (await fetch('/q4_0.gguf')).blob()], {
    n_threads: 1,
    n_gpu_layers: 0,
  });
  const step = await WORKLOADS[workload](ours, await ours.InferenceSession.create(path));
  const best = { ours: Infinity, theirs: Infinity };
  for (let round = 0; round < 3; round++) {
    const { timings } = await wllama.createCompletion({
      prompt: ' one'.repeat(128),
      max_tokens: 16,
      temperature: 0,
    });
    if (timings.predicted_n < 16) throw new Error('wllama stopped too early to be timed');
    best.theirs = Math.min(best.theirs, timings.predicted_per_token_ms / 1000);
    best.ours = Math.min(best.ours, (await race({ step }, { rounds: 1, turnMs: 150 })).step);
  }
  return best;
}

async function smolLmAsQ4() {
  const [floats, packed] = ['f32.gguf', 'q4_0.gguf'].map(scratch);
  python(
    new URL('python/language_peer.py', import.meta.url),
    'write_gguf',
    await smolLmSource(),
    floats,
  );
  const programs = programsIn(condaPrefix('llama.cpp', ['llama.cpp=*=cpu*']));
  run(join(programs, 'llama-quantize'), ['--pure', floats, packed, 'Q4_0'], { quiet: true });
  return readFileSync(packed);
}

function handsAsOnnx() {
  const programs = pythonTools('tflite', ['tflite==2.18.0', 'onnx==1.24.0']);
  run(join(programs, 'python'), [
    join(root, 'bench/python/tflite_to_onnx.py'),
    HANDS,
    scratch('hands.onnx'),
  ]);
  return readFileSync(scratch('hands.onnx'));
}

export async function others(track) {
  const { outputFiles } = await build({
    stdin: { contents: "export * from '@litertjs/core';", resolveDir: here },
    bundle: true,
    format: 'esm',
    write: false,
  });
  Object.assign(track.server.files, {
    '/litert.js': outputFiles[0].text,
    '/hands.tflite': readFileSync(HANDS),
    '/hands.onnx': handsAsOnnx(),
    '/q4_0.gguf': await smolLmAsQ4(),
  });
  const rowOf = (model, peer, { ours, theirs }) => ({
    model,
    peer,
    'ours, ms': Number((1e3 * ours).toPrecision(3)),
    'its ms': Number((1e3 * theirs).toPrecision(3)),
    ratio: against(theirs / ours, 1),
  });
  const parts = await track.parts(['SmolLM2, int4']);
  return {
    title: 'Other runtimes, on one thread',
    rows: [
      rowOf(
        "MediaPipe's hand landmarks, floats",
        'LiteRT.js',
        await inPlainPage(track.server, raceLiteRt),
      ),
      rowOf(
        'SmolLM2-135M, 4 bits: a token after 128',
        'wllama, Q4_0',
        await inPlainPage(track.server, raceWllama, { parts }),
      ),
    ],
  };
}
