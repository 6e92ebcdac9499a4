// npm run fuzz -- [seconds]: all fuzzers side by side. Inputs that they find stay in build/fuzz.
import './build.js';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { fail, inCi, root } from './shell.js';

const seconds = process.argv[2] ?? '600';
const seed = inCi ? 1 : 1 + Math.floor(Math.random() * 1e9);
const folder = buildPreset('fuzz');
// Real weights, from which random bytes are far.
const weights = readFileSync(join(root, 'sample/fashion.safetensors')).subarray(-8000);

async function runs(name, command, args, env) {
  const child = spawn(command, args, { cwd: root, env: { ...process.env, ...env } });
  let printed = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => (printed = (printed + text).slice(-8000)));
  const [status] = await once(child, 'close');
  console.log(
    `${name}, seed ${seed}: ${status === 0 ? (/Done .*/.exec(printed)?.[0] ?? 'passed') : printed}`,
  );
  return status === 0;
}

function libFuzzer(name) {
  const corpus = join(folder, 'corpus', name);
  mkdirSync(corpus, { recursive: true });
  for (const fineness of [0, 200, 240])
    writeFileSync(
      join(corpus, `weights-${fineness}`),
      Buffer.concat([Buffer.of(0, 0, 8, 40, fineness), weights]),
    );
  writeFileSync(join(corpus, 'table'), '-1 5 128 #0 10 11 #\x5b');
  const flags = [
    `-max_total_time=${seconds}`,
    `-seed=${seed}`,
    '-max_len=16384',
    '-timeout=20',
    `-artifact_prefix=${folder}/`,
  ];
  return runs(name, join(folder, `tests/fuzz/fuzz-${name}`), [...flags, corpus]);
}

const results = await Promise.all([
  ...['frame', 'huffman', 'mindspore', 'kaldi'].map(libFuzzer),
  runs('container and formats', process.execPath, ['tests/js/fuzz.test.js'], {
    FUZZ_SECONDS: seconds,
    FUZZ_SEED: seed,
  }),
]);
if (results.includes(false)) fail('a fuzzer found a fault');
