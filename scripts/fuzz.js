// npm run fuzz -- [seconds] [target…]: each for that long, one to a core. Inputs that they find stay in build/fuzz.
import './build.js';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

function libFuzzer(name) {
  const corpus = join(folder, 'corpus', name);
  mkdirSync(corpus, { recursive: true });
  for (const fineness of [0, 200, 240])
    writeFileSync(
      join(corpus, `weights-${fineness}`),
      Buffer.concat([Buffer.of(0, 0, 8, 40, fineness), weights]),
    );
  const bell = weights.map((byte, i) => (byte & 63) - (weights.at(i - 4) & 63));
  writeFileSync(join(corpus, 'int8'), Buffer.concat([Buffer.of(1, 0, 2, 64, 1), bell]));
  writeFileSync(join(corpus, 'table'), '-1 5 128 #0 10 11 #\x5b');
  const flags = [
    `-max_total_time=${seconds}`,
    `-seed=${seed}`,
    '-max_len=49152',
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
