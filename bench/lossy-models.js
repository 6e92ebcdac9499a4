// The models that lossy compression is judged on. `judge()` scores a model's outputs against the
// original's, and `statistics(count)` calibrates on samples from another source.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { argmax, calibrate, openModel, softmax, Tensor } from 'tensorpress';
import { loadClassifier } from '../examples/fashion.js';
import { dot, embed, feedsOf, searchOverlap } from '../tests/interop/minilm.js';
import { MINILM_ONNX, OCR, OCR_DETECTOR, VAD } from '../tests/interop/models.js';
import { hubFile, importPeer, madeBy } from '../tests/interop/resources.js';
import { SAMPLE } from '../tests/js/support.js';
import { textsOf } from './command.js';
import { ask, scratch } from './python-peer.js';

const ort = await importPeer('onnxruntime-web');
// It calibrates several times as fast. MiniLM is timed with onnxruntime-web.
const nativeOrt = await importPeer('onnxruntime-node');
const GPT2_WORDS = 50257;
const LINES_ON_A_PAGE = 8;

async function arraysAt(path) {
  const model = await openModel(readFileSync(path));
  return Object.fromEntries(
    await Promise.all(model.names.map(async (name) => [name, await model.get(name)])),
  );
}

const mean = (values) => values.reduce((total, value) => total + value, 0) / values.length;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** For rows of probabilities. */
function divergence(expected, actual) {
  const [p, q] = [expected.data, actual.data];
  let total = 0;
  for (let i = 0; i < p.length; i++)
    if (p[i] > 0) total += p[i] * Math.log(p[i] / Math.max(q[i], 1e-30)) - p[i] + q[i];
  const [a, b] = [argmax(expected).data, argmax(actual).data];
  return {
    error: total / a.length,
    note: `top-1 agreement ${percent(mean(Array.from(a, (index, i) => index === b[i])))}`,
  };
}

const judged = ({ outputs: prepare, score = divergence, ...model }) => ({
  metric: 'KL',
  ...model,
  async judge() {
    const outputs = await prepare();
    const expected = await outputs(readFileSync(model.path));
    return async (candidate) => score(expected, await outputs(candidate));
  },
});

async function inputsFor(kind, half, count) {
  await ask('inputs', kind, half, count, scratch('inputs'));
  return readFileSync(scratch('inputs'));
}

const inOnnx = (kind, count, run) => async () => {
  const { dtype, data, shape } = await (await openModel(await inputsFor(kind, 'test', count))).get(
    'x',
  );
  return async (model) => {
    const session = await ort.InferenceSession.create(model, { logSeverityLevel: 3 });
    return run(session, { x: new ort.Tensor(dtype, data, shape) }).finally(() => session.release());
  };
};

const calibrated =
  (path, samplesFor, runtime = nativeOrt) =>
  async (count) =>
    calibrate(readFileSync(path), { runtime, samples: await samplesFor(count) });

const firstOutput = async (session, feeds) =>
  Tensor.from(Object.values(await session.run(feeds))[0]);

const inTorch = (path, kind, count) => ({
  path,
  outputs: () => async (model) => {
    writeFileSync(scratch('model'), model);
    await ask('logits', kind, 'test', count, scratch('model'), scratch('logits'));
    const { y, next } = await arraysAt(scratch('logits'));
    return Object.assign(softmax(y), { next });
  },
  async statistics(samples) {
    await ask('statistics', kind, samples, path, scratch('statistics'));
    return readFileSync(scratch('statistics'));
  },
});

export const sentencesOf = async (half, count) =>
  readFileSync(await textsOf(half, count), 'utf8').split('\n');

/** Each sentence's mean embedding. They run one by one, as a page runs them. */
const embeddings = () =>
  sentencesOf('test', 400).then((texts) => (model) => embed(ort, model, texts));

const cosineDistance = (expected, actual) => ({
  error: 1 - mean(expected.map((embedding, i) => dot(embedding, actual[i]))),
  note: `top-10 overlap ${searchOverlap(expected, actual).toFixed(2)}`,
});

function withPerplexity(expected, actual) {
  const perplexity = ({ data, shape, next }) =>
    Math.exp(
      -mean(Array.from(next.data, (token, i) => Math.log(data[i * shape[1] + Number(token)]))),
    ).toFixed(1);
  return {
    ...divergence(expected, actual),
    note: `perplexity ${perplexity(actual)}, from ${perplexity(expected)}`,
  };
}

async function speechOdds(session, { x }) {
  const feeds = {
    state: new ort.Tensor('float32', new Float32Array(256), [2, 1, 128]),
    sr: new ort.Tensor('int64', [16000n], []),
  };
  const rows = [];
  for (let at = 0; at + 576 <= x.size; at += 512) {
    const { output, stateN } = await session.run({
      ...feeds,
      input: new ort.Tensor('float32', x.data.slice(at, at + 576), [1, 576]),
    });
    feeds.state = stateN;
    rows.push([output.data[0], 1 - output.data[0]]);
  }
  return Tensor.from(rows);
}

/** For each pixel of pages of eight lines, the odds that it is text. */
async function textOdds(session, { x }) {
  const [lines, channels, height, width] = x.dims;
  const size = height * width;
  const odds = [];
  for (let first = 0; first < lines; first += LINES_ON_A_PAGE) {
    const page = new Float32Array(channels * LINES_ON_A_PAGE * size);
    for (let channel = 0; channel < channels; channel++)
      for (let line = 0; line < LINES_ON_A_PAGE; line++) {
        const from = ((first + line) * channels + channel) * size;
        page.set(x.data.subarray(from, from + size), (channel * LINES_ON_A_PAGE + line) * size);
      }
    const dims = [1, channels, LINES_ON_A_PAGE * height, width];
    const { data } = await firstOutput(session, { x: new ort.Tensor('float32', page, dims) });
    for (const isText of data) odds.push(isText, 1 - isText);
  }
  return new Tensor('float32', Float32Array.from(odds), [odds.length / 2, 2]);
}

export const DETECTOR = judged({
  path: OCR_DETECTOR,
  outputs: inOnnx('ocr', 48, textOdds),
});

async function fashionOdds() {
  const { pictures } = await arraysAt(join(SAMPLE, '../pictures.safetensors'));
  return async (model) => softmax((await loadClassifier(model))(pictures));
}

const languageModel = async (repository, kind) =>
  judged({ ...inTorch(await hubFile(repository), kind, 768), score: withPerplexity, samples: 48 });

/** Of a model with a cache, on passages that start it empty. */
async function nextWordOdds() {
  const { x } = await arraysAt(await tokensAt('test', 768));
  const dims = [1, x.shape[1]];
  const past = new ort.Tensor('float32', new Float32Array(), [1, 12, 0, 64]);
  return async (model) => {
    const session = await ort.InferenceSession.create(model, { logSeverityLevel: 3 });
    const empty = Object.fromEntries(session.inputNames.map((name) => [name, past]));
    const logits = new Float32Array(x.size * GPT2_WORDS);
    for (let at = 0; at < x.size; at += dims[1]) {
      const ids = new ort.Tensor('int64', x.data.slice(at, at + dims[1]), dims);
      logits.set((await session.run({ ...empty, input_ids: ids })).logits.data, at * GPT2_WORDS);
    }
    await session.release();
    return softmax(new Tensor('float32', logits, [x.size, GPT2_WORDS]));
  };
}

async function tokensAt(half, count) {
  await ask('tokens', half, count, scratch('tokens'));
  return scratch('tokens');
}

export async function distilGpt2() {
  const path = join(madeBy('distilgpt2', await hubFile('distilbert/distilgpt2')), 'model.onnx');
  const samplesFor = async (count) => readFileSync(await tokensAt('tuning', 128 * count));
  return judged({
    path,
    outputs: nextWordOdds,
    samples: 48,
    statistics: calibrated(path, samplesFor),
  });
}

/** Its waves can't be compared value by value, so their spectra are, aligned in time. */
export async function piper() {
  const voice = 'en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx';
  const [path, config] = await Promise.all(
    [voice, `${voice}.json`].map((file) => hubFile('rhasspy/piper-voices', file)),
  );
  async function phonemesAt(half, count) {
    await ask('phonemes', config, half, count, scratch(half));
    return scratch(half);
  }
  return {
    path,
    async distanceOf(model) {
      writeFileSync(scratch('model'), model);
      await ask(
        'spectral_distance',
        path,
        scratch('model'),
        await phonemesAt('test', 12),
        scratch('distance'),
      );
      return Number(readFileSync(scratch('distance'), 'utf8'));
    },
    statistics: calibrated(path, async (count) =>
      JSON.parse(readFileSync(await phonemesAt('tuning', count))),
    ),
  };
}

export const MODELS = {
  MiniLM: judged({
    path: MINILM_ONNX,
    metric: '1 − cosine',
    outputs: embeddings,
    score: cosineDistance,
    samples: 400,
    statistics: calibrated(
      MINILM_ONNX,
      async (count) => (await sentencesOf('tuning', count)).map((text) => feedsOf(ort, text)),
      ort,
    ),
  }),
  'ResNet-18': judged({
    ...inTorch(await hubFile('timm/resnet18.a1_in1k'), 'resnet', 72),
    samples: 200,
  }),
  'GPT-2': await languageModel('openai-community/gpt2', 'gpt2'),
  'SmolLM2-135M': await languageModel('HuggingFaceTB/SmolLM2-135M-Instruct', 'smollm'),
  OCR: judged({
    path: OCR,
    outputs: inOnnx('ocr', 48, firstOutput),
    samples: 200,
    statistics: calibrated(OCR, (count) => inputsFor('ocr', 'tuning', count)),
  }),
  'Silero VAD': judged({ path: VAD, outputs: inOnnx('vad', 40, speechOdds) }),
  sample: judged({ path: SAMPLE, outputs: fashionOdds }),
};
