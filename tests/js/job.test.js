// Every front end runs the same job, and a job can be repeated.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { decompress } from 'tensorpress';
import { compressFile } from 'tensorpress/node';
import tensorpress from 'tensorpress/vite';
import * as vite from 'vite';
import { errorOf, rowSamples, twoLayers, weight } from './networks.js';
import { initializer, node } from './onnx-builder.js';
import { npy } from './samples.js';
import { assertBytes, cli, fineTuned, normal, scratchFolder } from './support.js';

const model = twoLayers();

/** A folder with a model and samples, and the command, which must succeed there. */
function projectFor(t, original = model) {
  const path = scratchFolder(t);
  writeFileSync(path('m.onnx'), original);
  writeFileSync(path('x.npy'), npy(normal(64 * 128, 1), '64,128'));
  const attempt = (line) =>
    cli(line.split(' '), {
      cwd: path(),
      env: { ...process.env, TENSORPRESS_JOB_CACHE: path('jobs') },
    });
  function run(line) {
    const { status, out, err } = attempt(line);
    assert.equal(status, 0, err);
    return out;
  }
  return { path, run, attempt, bytesAt: (name) => readFileSync(path(name)) };
}

test("compressFile and the Vite plugin write the command's very bytes", async (t) => {
  const { path, run, bytesAt } = projectFor(t);
  const printed = run('compress m.onnx --calibrate x.npy --max-error 0.1 --as int8 -o command.tpz');
  const options = { samples: path('x.npy'), maxError: 0.1, as: 'int8' };
  const { verdict } = await compressFile(path('m.onnx'), path('api.tpz'), {
    ...options,
    cache: false,
  });
  assertBytes(bytesAt('api.tpz'), bytesAt('command.tpz'));
  assert.ok(printed.endsWith(`${verdict.summary}\n`) && verdict.outputs[0].relativeError < 0.1);

  mkdirSync(path('public'));
  writeFileSync(path('public/m.onnx'), model);
  writeFileSync(path('index.html'), '<!doctype html>');
  const plugins = [tensorpress({ include: '*.onnx', ...options, samples: 'x.npy' })];
  await vite.build({ root: path(), cacheDir: path('vite'), logLevel: 'silent', plugins });
  assertBytes(bytesAt('dist/m.onnx.tpz'), bytesAt('command.tpz'));
});

test('a saved plan gives the same bytes, and results are cached by content', (t) => {
  const { path, run, bytesAt } = projectFor(t);
  run('compress m.onnx --calibrate x.npy --max-error 0.1 --save-plan plan.json -o a.tpz');
  assert.ok(bytesAt('plan.json').length < 1000);
  const cached = () =>
    readdirSync(path('jobs')).map((name) => [name, statSync(path('jobs', name)).ino]);
  const first = cached();
  assert.equal(first.length, 2);

  writeFileSync(path('renamed.npy'), bytesAt('x.npy'));
  run('compress m.onnx --calibrate renamed.npy --max-error 0.1 -o b.tpz');
  assert.deepEqual(cached(), first);
  run('compress m.onnx --calibrate x.npy --plan plan.json --no-cache -o c.tpz');
  for (const name of ['b.tpz', 'c.tpz']) assertBytes(bytesAt(name), bytesAt('a.tpz'));

  writeFileSync(path('x.npy'), npy(normal(64 * 128, 1, 2), '64,128'));
  run('compress m.onnx --calibrate x.npy --max-error 0.1 -o d.tpz');
  assert.equal(cached().length, 4);
});

test("with a base, a goal starts from the base's steps, and so the update is small", async (t) => {
  const large = (second) =>
    twoLayers({
      initializers: [weight('first', [128, 2048], 1), initializer('second', [2048, 128], second)],
    });
  const second = normal(2048 * 128, 0.1, 2);
  const { path, run, bytesAt } = projectFor(t, large(second));
  run('compress m.onnx --calibrate x.npy --max-error 0.1 -o v1.tpz');
  const retrained = large(fineTuned(second));
  writeFileSync(path('m.onnx'), retrained);
  run('compress m.onnx --calibrate x.npy --max-error 0.1 --base v1.tpz -o v2.tpz');
  const update = readdirSync(path()).find((name) => name.includes('.from-'));
  assert.ok(bytesAt(update).length < 0.3 * bytesAt('v2.tpz').length);
  const restored = await decompress(bytesAt(update), { base: bytesAt('v1.tpz') });
  assert.ok((await errorOf(ort, retrained, restored, rowSamples(64))) < 0.1);
});

test('a first command shows what else is on offer, and its advice works', (t) => {
  const { run, bytesAt } = projectFor(t);
  const printed = run('compress m.onnx');
  assert.match(printed, /Load it in a page:.*InferenceSession\.create\('m\.onnx\.tpz'\)/s);
  const [, offered] = /--bits 5 +about (\d+) kB/.exec(printed);
  assert.match(run(/npx tensorpress (compress .*)/.exec(printed)[1]), /tensorpress check m\.onnx/);
  assert.ok(Math.abs(bytesAt('m.onnx.tpz').length / 1000 / offered - 1) < 0.1);
  for (const command of ['compress', 'decompress', 'check', 'calibrate', 'inspect'])
    assert.match(run(`${command} --help`), new RegExp(`Examples:.*tensorpress ${command} `, 's'));
});

test('a result whose outputs are NaN is never written', (t) => {
  // The root of a difference of two equal weights' results, which rounding makes unequal.
  const values = normal(128 * 128, 0.1, 1);
  const fragile = twoLayers({
    nodes: [
      node('MatMul', ['x', 'w'], ['a']),
      node('MatMul', ['x', 'twice'], ['b']),
      node('Add', ['a', 'a'], ['c']),
      node('Sub', ['b', 'c'], ['zero']),
      node('Sqrt', ['zero'], ['root']),
      node('Add', ['a', 'root'], ['y']),
    ],
    initializers: [
      initializer('w', [128, 128], values),
      initializer(
        'twice',
        [128, 128],
        values.map((value) => 2 * value),
      ),
    ],
  });
  const { path, attempt } = projectFor(t, fragile);
  const { status, err } = attempt('compress m.onnx --bits 6 --keep twice --calibrate x.npy');
  assert.deepEqual(
    [status, /NaN/.test(err), existsSync(path('m.onnx.tpz'))],
    [1, true, false],
    err,
  );
});
