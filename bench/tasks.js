// Whether --match and --max-error hold on inputs from two other sources than the samples, for three draws of those.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { minilmFiles } from '../tests/interop/minilm.js';
import { MINILM_ONNX, OCR } from '../tests/interop/models.js';
import { hubFile, madeBy } from '../tests/interop/resources.js';
import { clipsOf, whisperFolder } from '../tests/interop/whisper.js';
import { command, megabytes, textsOf } from './command.js';
import { verdict } from './measure.js';
import { ask, scratch } from './python-peer.js';

const DRAWS = [0, 1, 2];
const MAX_ERROR = 0.05;

const relativeError = ({ outputs }) => outputs[0].relativeError;
const figure = (value) => value.toPrecision(2);

/** A job for each draw. One that is refused has only its `refusal`. */
async function jobsFor(name, model, samplesFor, flags) {
  const jobs = [];
  for (const draw of DRAWS) {
    const output = scratch(`${name}-${draw}${model.endsWith('.onnx') ? '.onnx.tpz' : ''}`);
    const samples = await samplesFor(draw);
    try {
      jobs.push(command('compress', model, '--calibrate', samples, ...flags, '-o', output));
    } catch (error) {
      const [refusal] = /give (\d+ or more|more samples)/.exec(error.message) ?? [];
      if (!refusal) throw error;
      jobs.push({ refusal });
    }
  }
  return jobs;
}

const costOf = ({ seconds, megabytes }) => `${seconds.toFixed(0)} s, ${megabytes.toFixed(0)} MB`;

/** `targets` are megabytes, by the number of samples. `measures` and `sources` name the columns. */
async function againstQ8({ title, folder, task, targets, samplesFor, sources, measures }) {
  const jobs = [];
  for (const count of Object.keys(targets)) {
    const flags = ['--task', task, '--match', 'q8', '--as', 'int8'];
    const its = await jobsFor(
      `${task}-${count}`,
      folder,
      (draw) => samplesFor(Number(count), draw),
      flags,
    );
    jobs.push(...its.map((job) => ({ ...job, count })));
  }
  const written = jobs.filter(({ output }) => output);
  const rows = [
    { file: 'q8, gzipped' },
    ...written.map(({ count }) => ({ file: `--match q8, ${count} samples` })),
  ];
  for (const [source, samples] of Object.entries(sources)) {
    const files = ['q8', ...written.map(({ output }) => output)];
    const { candidates } = command('check', folder, ...files, '--task', task, '--samples', samples);
    for (const [i, own] of candidates.entries()) {
      const bytes = own.gzippedBytes ?? own.storedBytes;
      rows[i]['download, MB'] = verdict(
        megabytes(bytes),
        i === 0 || bytes <= 1e6 * targets[written[i - 1].count],
      );
      for (const [name, of] of Object.entries(measures))
        rows[i][`${source}: ${name}`] = verdict(figure(of(own)), of(own) <= of(candidates[0]));
    }
  }
  for (const [i, job] of written.entries()) rows[i + 1]['the command'] = costOf(job);
  const refusals = jobs
    .filter(({ refusal }) => refusal)
    .map(({ count, refusal }) => ({
      file: `--match q8, ${count} samples`,
      'the command': `refused: ${refusal}`,
    }));
  return {
    title: `${title} (targets: ${Object.values(targets).join(' and ')} MB)`,
    rows: [...rows, ...refusals],
  };
}

const otherTexts = async () => ({
  WordNet: await textsOf('test', 400),
  sayings: await textsOf('sayings', 400),
});

async function* minilm() {
  await minilmFiles();
  yield againstQ8({
    title: 'MiniLM',
    folder: dirname(dirname(MINILM_ONNX)),
    task: 'feature-extraction',
    targets: { 60: 11, 400: 10 },
    samplesFor: (count, draw) => textsOf('manual', count, draw),
    sources: await otherTexts(),
    measures: { error: relativeError, '1 − cosine': ({ answers }) => answers.distance },
  });
}

async function* distilbert() {
  yield againstQ8({
    title: 'DistilBERT SST-2',
    folder: madeBy('distilbert', 'distilbert/distilbert-base-uncased-finetuned-sst-2-english'),
    task: 'text-classification',
    targets: { 60: 29, 400: 27 },
    samplesFor: (count, draw) => textsOf('manual', count, draw),
    sources: await otherTexts(),
    measures: { error: relativeError },
  });
}

async function* whisper() {
  const folder = await whisperFolder();
  const clips = async (speaker, ...texts) =>
    clipsOf(speaker, readFileSync(await textsOf(...texts), 'utf8').split('\n'));
  const sources = {
    WordNet: await clips('ljspeech', 'test', 40),
    sayings: await clips('cori', 'sayings', 40),
  };
  yield againstQ8({
    title: 'Whisper-tiny',
    folder,
    task: 'automatic-speech-recognition',
    targets: { 60: 11.5 },
    samplesFor: (count, draw) => clips('john', 'tuning', count, draw),
    sources,
    measures: {
      KL: ({ outputs }) => outputs[0].kl,
      'word edits': ({ answers }) => answers.distance,
    },
  });
}

/** `request` is what python/lossy_peer.py makes pictures by. */
async function withinLimit(title, model, request, sources) {
  async function pictures(source, draw) {
    const path = scratch(`${request}-${source}-${draw}.npz`);
    await ask(request, source, 60, draw, path);
    return path;
  }
  const flags = ['--max-error', String(MAX_ERROR)];
  const jobs = await jobsFor(request, model, (draw) => pictures('tuning', draw), flags);
  const rows = jobs.map((job) => ({
    file: `${flags.join(' ')}, 60 samples`,
    'download, MB': megabytes(job.storedBytes),
    'held out: error': figure(relativeError(job.check)),
  }));
  for (const [name, source] of Object.entries(sources)) {
    const files = jobs.map(({ output }) => output);
    const { candidates } = command(
      'check',
      model,
      ...files,
      '--samples',
      await pictures(source, 0),
    );
    for (const [i, error] of candidates.map(relativeError).entries())
      rows[i][`${name}: error`] = verdict(figure(error), error <= MAX_ERROR);
  }
  return { title, rows };
}

async function* resnet() {
  const folder = madeBy('resnet_peer', await hubFile('timm/resnet18.a1_in1k'));
  const sources = { scenes: 'scenes', textures: 'textures' };
  yield withinLimit('ResNet-18', join(folder, 'resnet18.onnx'), 'photographs', sources);
}

async function* ocr() {
  yield withinLimit('The OCR recogniser', OCR, 'lines_in_print', {
    serif: 'test',
    typewriter: 'sayings',
  });
}

export default async function* ({ only = '' }) {
  for (const [name, tables] of Object.entries({ minilm, distilbert, whisper, resnet, ocr }))
    if (name.match(only)) yield* tables();
}
