import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { test } from 'node:test';
import { compress } from 'tensorpress';
import { compressFile, decompressFile } from 'tensorpress/node';
import {
  assertBytes,
  CLI,
  cli,
  failure,
  layered,
  normal,
  SAMPLE,
  safetensors,
  sample,
  scratchFolder,
  until,
} from './support.js';

test('compress, verify, inspect and decompress, with default names', async (t) => {
  const path = scratchFolder(t);
  copyFileSync(SAMPLE, path('m.safetensors'));
  assert.match(
    cli(['compress', path('m.safetensors')]).out,
    /m\.safetensors\.tpz: 1\.04\d MB → 8\d\d\.\d kB \(8\d\.\d%\), lossless/,
  );
  const packed = path('m.safetensors.tpz');
  assertBytes(readFileSync(packed), await compress(sample()));
  assert.match(cli(['verify', packed]).out, /OK/);
  assert.match(cli(['inspect', packed]).out, /conv2\.weight +float32 +64×32×3×3 +73\.73 kB/);
  assert.equal(JSON.parse(cli(['inspect', packed, '--json']).out).tensors.length, 10);

  writeFileSync(path('m.safetensors'), 'precious');
  const refused = cli(['decompress', packed]);
  assert.equal(refused.status, 1);
  assert.match(refused.err, /--force/);
  assert.equal(readFileSync(path('m.safetensors'), 'utf8'), 'precious');
  assert.equal(JSON.parse(cli(['decompress', packed, '--force', '--json']).out).lossless, true);
  assertBytes(readFileSync(path('m.safetensors')), sample());
});

test('pipes carry the data and nothing else', async () => {
  const model = layered(12);
  const packed = cli(['compress', '-'], { input: model }).bytes;
  assertBytes(packed, await compress(model));
  assertBytes(cli(['decompress', '-', '--json'], { input: packed }).bytes, model);
  assert.equal(cli(['verify', '-'], { input: packed }).status, 0);
  assert.match(cli(['inspect', '-'], { input: packed }).out, /12 tensors/);
});

test('wrong usage exits with 2, and failure with 1', () => {
  const misuses = [
    [],
    ['squeeze'],
    ['compress'],
    ['compress', SAMPLE, '--fast'],
    ['compress', SAMPLE, '--threads', 'x'],
    ['decompress', SAMPLE],
    ['verify', 'a', 'b'],
  ];
  for (const args of misuses) assert.equal(cli(args).status, 2, args.join(' '));
  for (const args of [
    ['compress', 'no such file'],
    ['verify', SAMPLE],
  ]) {
    const { status, err } = cli(args);
    assert.equal(status, 1);
    assert.match(err, /^tensorpress: .*\n$/);
  }
  assert.match(cli(['compress', '--help']).out, /--force/);
});

test('the input is never overwritten, under any name', (t) => {
  const path = scratchFolder(t);
  copyFileSync(SAMPLE, path('a'));
  linkSync(path('a'), path('b'));
  for (const output of ['a', 'b'])
    assert.match(cli(['compress', path('a'), '-o', path(output), '-f']).err, /is the input/);
  assertBytes(readFileSync(path('a')), sample());
});

test('a name cannot steer the terminal', () => {
  const input = safetensors({ 'a\u001b[2J\u009b\n': ['F32', [1], normal(1)] });
  for (const flags of [[], ['--json']])
    assert.doesNotMatch(cli(['inspect', '-', ...flags], { input }).out, /[^\P{Cc}\n]/u);
});

test('damaged input, a full disk, Ctrl-C and a closed pipe leave nothing behind', async (t) => {
  const path = scratchFolder(t);
  const packed = await compress(layered(6));
  assert.match(
    cli(['decompress', '-', '-o', path('new/out')], { input: packed.subarray(0, -5) }).err,
    /TRUNCATED/,
  );

  const limited = spawnSync(
    'sh',
    [
      '-c',
      'ulimit -f 500; exec "$@"',
      'sh',
      process.execPath,
      CLI,
      'decompress',
      '-',
      '-o',
      path('out'),
    ],
    { input: packed },
  );
  assert.equal(limited.status, 1);
  assert.match(String(limited.stderr), /cannot write/);

  const child = spawn(process.execPath, [CLI, 'decompress', '-', '-o', path('out')]);
  child.stdin.write(packed.subarray(0, 3e6));
  await until(() => readdirSync(path()).length > 0);
  assert.ok(!existsSync(path('out')));
  child.stdin.on('error', () => {});
  child.kill('SIGINT');
  assert.deepEqual(await once(child, 'exit'), [null, 'SIGINT']);

  const closed = spawnSync(
    'sh',
    ['-c', '"$@" | head -c 10', 'sh', process.execPath, CLI, 'compress', '-'],
    { input: sample(), env: { ...process.env, TMPDIR: path() } },
  );
  assert.equal(String(closed.stderr), '');
  assert.deepEqual(readdirSync(path()), []);
});

test('compressFile and decompressFile, an empty file included', async (t) => {
  const path = scratchFolder(t);
  for (const original of [layered(3), new Uint8Array()]) {
    writeFileSync(path('in'), original);
    const { storedBytes } = await compressFile(path('in'), path('packed'));
    assert.equal(storedBytes, readFileSync(path('packed')).length);
    await decompressFile(path('packed'), path('out'));
    assertBytes(readFileSync(path('out')), original);
  }
  await assert.rejects(
    compressFile(path('in'), path('packed'), { overwrite: false }),
    failure('IO', /exists/),
  );
  await assert.rejects(compressFile(path('missing'), path('x')), failure('IO', /missing/));
});
