// One command against the files that people ship, judged on inputs from another source than its samples.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { root } from '../scripts/shell.js';
import { minilmFiles } from '../tests/interop/minilm.js';
import { MINILM_ONNX } from '../tests/interop/models.js';
import { packageFile } from '../tests/interop/resources.js';
import { clipsOf, whisperFolder } from '../tests/interop/whisper.js';
import { serve } from '../tests/js/server.js';
import { command, megabytes, textsOf } from './command.js';
import { verdict } from './measure.js';
import { inPlainPage } from './plain-page.js';
import { scratch } from './python-peer.js';

const LINK = 50e6 / 8;

const linesOf = async (half, count) => readFileSync(await textsOf(half, count), 'utf8').split('\n');

/** Runs in the page. The runtime's own wasm comes at full speed, for both. */
async function firstTranscript({ model }) {
  const { env, pipeline } = await import('/peers/@huggingface/transformers/dist/transformers.js');
  const audio = await new AudioContext({ sampleRate: 16000 }).decodeAudioData(
    await (await fetch('/clip.wav')).arrayBuffer(),
  );
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false });
  env.backends.onnx.wasm.wasmPaths = `${location.origin}/peers/@huggingface/transformers/node_modules/onnxruntime-web/dist/`;
  const start = performance.now();
  if (model === 'ours') (await import('/dist/transformers.js')).setUpTransformers(env);
  const transcribe = await pipeline('automatic-speech-recognition', model);
  const { text } = await transcribe(audio.getChannelData(0));
  return { seconds: (performance.now() - start) / 1000, text };
}

async function raceTranscripts(packed, folder, clip) {
  const files = { '/clip.wav': readFileSync(clip) };
  for (const path of readdirSync(packed, { recursive: true }).filter((name) =>
    name.endsWith('.tpz'),
  )) {
    const plain = path.slice(0, -'.tpz'.length);
    files[`/models/ours/${path}`] = readFileSync(join(packed, path));
    files[`/models/theirs/${plain}`] = gzipSync(readFileSync(join(folder, plain)));
  }
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  server.quirks = (path) =>
    path.startsWith('/models/') &&
    path in files && {
      // The two graphs travel side by side, and share the link by their sizes.
      bytesPerSecond: path.includes('.onnx')
        ? (LINK * files[path].length) / sizeOfGraphs(files, path)
        : LINK,
      headers: path.endsWith('.tpz') ? {} : { 'content-encoding': 'gzip' },
    };
  const best = {};
  for (const model of ['theirs', 'ours', 'theirs', 'ours']) {
    const load = await inPlainPage(server, firstTranscript, { model });
    best[model] = {
      seconds: Math.min(load.seconds, best[model]?.seconds ?? Infinity),
      memory: Math.min(load.memory, best[model]?.memory ?? Infinity),
    };
  }
  server.close();
  return best;
}

const sizeOfGraphs = (files, path) =>
  Object.entries(files).reduce(
    (total, [other, { length }]) => total + (dirname(other) === dirname(path) ? length : 0),
    0,
  );

async function whisper() {
  const folder = await whisperFolder();
  const [matched, larger] = [scratch('whisper'), scratch('whisper-larger')];
  const task = ['--task', 'automatic-speech-recognition'];
  const [clips, others] = [
    await clipsOf('john', await linesOf('tuning', 60)),
    await clipsOf('ljspeech', await linesOf('test', 80)),
  ];
  const compress = (...flags) =>
    command('compress', folder, ...task, '--calibrate', clips, '--as', 'int8', ...flags);
  const job = compress('--match', 'q8', '-o', matched);
  // With the tokenizer, this is about the target for the graphs.
  compress('--size', '12MB', '-o', larger);
  const [ours, oursLarger, theirs] = command(
    'check',
    folder,
    matched,
    larger,
    'q8',
    ...task,
    '--samples',
    others,
  ).candidates;
  const loads = await raceTranscripts(matched, folder, join(others, '000.wav'));
  const qualityOf = (file, { gzippedBytes, storedBytes, answers, outputs }, isOurs) => ({
    file,
    'download, MB': verdict(
      megabytes(gzippedBytes ?? storedBytes),
      !isOurs || storedBytes <= 11.5e6,
    ),
    'word edits': verdict(
      `${(100 * answers.distance).toFixed(1)}%`,
      answers.distance <= theirs.answers.distance,
    ),
    'same transcripts': `${answers.same} of ${answers.count}`,
    KL: outputs[0].kl.toPrecision(2),
  });
  const loadingOf = ({ seconds, memory }, isOurs) => ({
    'first transcript, s': verdict(
      seconds.toFixed(1),
      !isOurs || 1.4 * seconds <= loads.theirs.seconds,
    ),
    'peak memory, MB': verdict(memory.toFixed(0), memory <= 1.15 * loads.theirs.memory),
  });
  return {
    title: 'Whisper-tiny (targets: 11.5 MB; 1.4× sooner; memory within 1.15×; 10 minutes and 3 GB)',
    rows: [
      { ...qualityOf('the published int8 files, gzipped', theirs), ...loadingOf(loads.theirs) },
      {
        ...qualityOf('--match q8 --as int8', ours, true),
        ...loadingOf(loads.ours, true),
        'the command': verdict(
          `${job.seconds.toFixed(0)} s, ${job.megabytes.toFixed(0)} MB`,
          job.seconds <= 600 && job.megabytes <= 3000,
        ),
      },
      qualityOf('--size 12MB --as int8', oursLarger, true),
    ],
  };
}

async function minilm() {
  await minilmFiles();
  const [folder, packed] = [dirname(dirname(MINILM_ONNX)), scratch('minilm')];
  const task = ['--task', 'feature-extraction'];
  const texts = await textsOf('tuning', 400);
  const calibration = command(
    'calibrate',
    folder,
    ...task,
    '--samples',
    texts,
    '-o',
    scratch('minilm.safetensors'),
  );
  command(
    'compress',
    folder,
    ...task,
    '--calibrate',
    texts,
    '--match',
    'q8',
    '--as',
    'int8',
    '-o',
    packed,
  );
  const [ours, theirs] = command(
    'check',
    folder,
    packed,
    'q8',
    ...task,
    '--samples',
    await textsOf('test', 400),
  ).candidates;
  return {
    title: 'MiniLM (targets: 9.3 MB; 40 s)',
    rows: [
      {
        file: 'the published int8 file, gzipped',
        'download, MB': megabytes(theirs.gzippedBytes),
        '1 − cosine': theirs.answers.distance.toPrecision(2),
      },
      {
        file: '--match q8 --as int8',
        'download, MB': verdict(megabytes(ours.storedBytes), ours.storedBytes <= 9.3e6),
        '1 − cosine': verdict(
          ours.answers.distance.toPrecision(2),
          ours.answers.distance <= theirs.answers.distance,
        ),
        'calibration, s': verdict(calibration.seconds.toFixed(0), calibration.seconds <= 40),
      },
    ],
  };
}

export default async function* () {
  yield whisper();
  yield minilm();
}
