// npm run fuzz -- [seconds] [target…]: each for that long, one to a core. Inputs that they find stay in build/fuzz.
import './build.js';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KINDS, randomGraph } from '../tests/js/random-graphs.js';
import { buildPreset } from './cmake.js';
import { allPass, fail, inCi, root } from './shell.js';

const NATIVE = [
  'frame',
  'change',
  'integer-weights',
  'rans',
  'huffman',
  'mindspore',
  'kaldi-matrix',
  'model',
  'graph',
];
const MUTATED = [
  'container',
  'safetensors',
  'onnx',
  'tfjs',
  'gguf',
  'npy',
  'npz',
  'kaldi',
  'tflite',
  'update',
  'statistics',
];
const ALL = [...NATIVE, ...MUTATED];

const [seconds = '600', ...named] = process.argv.slice(2);
if (!named.every((name) => ALL.includes(name))) fail(`the targets are ${ALL.join(', ')}`);
const seed = inCi ? 1 : 1 + Math.floor(Math.random() * 1e9);
const folder = buildPreset('fuzz');
// Real weights, from which random bytes are far.
const weights = readFileSync(join(root, 'sample/fashion.safetensors')).subarray(-40000);

async function runs(name, command, args, env) {
  const child = spawn(command, args, { cwd: root, env: { ...process.env, ...env } });
  let printed = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => (printed = (printed + text).slice(-8000)));
  const [status] = await once(child, 'close');
  const done = status === 0 && /Done \d+ runs.*/.exec(printed)?.[0];
  console.log(`${name}, seed ${seed}: ${done || printed}`);
  return Boolean(done);
}

function codecSeeds() {
  const bell = weights.map((byte, i) => (byte & 63) - (weights.at(i - 4) & 63));
  return [
    ...[0, 200, 240].map((fineness) => Buffer.concat([Buffer.of(0, 0, 8, 40, fineness), weights])),
    Buffer.concat([Buffer.of(1, 0, 2, 64, 1), bell]),
    '-1 5 128 #0 10 11 #\x5b',
  ];
}

const SEEDS = {
  model: () =>
    Object.keys(KINDS).flatMap((kind) =>
      [1, 2, 3, 4].map((seed) => randomGraph(kind, seed).withFixedShapes().model()),
    ),
  graph: () => [weights.subarray(0, 300)],
};

function libFuzzer(name) {
  const corpus = join(folder, 'corpus', name);
  mkdirSync(corpus, { recursive: true });
  for (const [i, bytes] of (SEEDS[name] ?? codecSeeds)().entries())
    writeFileSync(join(corpus, `seed-${i}`), bytes);
  const flags = [
    `-max_total_time=${seconds}`,
    `-seed=${seed}`,
    `-max_len=${{ model: 8192, graph: 400 }[name] ?? 49152}`,
    '-timeout=20',
    `-artifact_prefix=${folder}/`,
  ];
  return runs(name, join(folder, `tests/fuzz/fuzz-${name}`), [...flags, corpus]);
}

const fastCheck = (name) =>
  runs(name, process.execPath, [`--test-name-pattern=^${name}:`, 'tests/js/fuzz.test.js'], {
    FUZZ_SECONDS: seconds,
    FUZZ_SEED: seed,
  });

const fuzz = (name) => (NATIVE.includes(name) ? libFuzzer : fastCheck)(name);
if (!(await allPass(named.length > 0 ? named : ALL, fuzz))) fail('a fuzzer found a fault');
