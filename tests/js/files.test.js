// Either every input file comes back, or the job fails, says why, and leaves the disk as it was.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { compress, decompress } from 'tensorpress';
import { compressFile, decompressFile } from 'tensorpress/node';
import { node, onnxModel } from './onnx-builder.js';
import {
  assertBytes,
  CLI,
  cli,
  failure,
  fineTuned,
  layered,
  normal,
  safetensors,
  scratchFolder,
  snrOf,
  until,
  valuesOf,
  warningsOf,
} from './support.js';

const model = layered(3);
const onLinux = { skip: process.platform !== 'linux' };

function fill(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), content);
  }
}

/** The tensor `w` of a graph, from whichever file of the folder it names. */
async function weightsIn(folder, graph) {
  const names = fs.readdirSync(folder).filter((name) => name === graph || !name.endsWith('.onnx'));
  const files = names.map((name) => [name, fs.readFileSync(join(folder, name))]);
  return valuesOf(Object.fromEntries(files), 'w');
}

const namesUnder = (folder) => fs.readdirSync(folder, { recursive: true }).sort();
const shell = (script, cwd) =>
  spawnSync('sh', ['-c', `tp() { "$0" "${CLI}" "$@"; }; ${script}`, process.execPath], {
    cwd,
    encoding: 'utf8',
  });

test('names that differ only in spelling are different files', onLinux, async (t) => {
  const path = scratchFolder(t);
  const files = { '\u00e9': '1', 'e\u0301': '2', 'a\\b': '3', 'a/b': '4', 'c:d': '5', '.tpz': '6' };
  fill(path('in'), files);
  await compressFile(path('in'), path('packed'));
  assert.equal(cli(['inspect', path('packed')]).status, 0);
  await decompressFile(path('packed'), path('out'));
  for (const [name, text] of Object.entries(files))
    assert.equal(fs.readFileSync(path('out', name), 'utf8'), text);

  fs.copyFileSync(path('packed/a/b.tpz'), path('packed/a/b.TPZ'));
  await assert.rejects(
    decompressFile(path('packed'), path('again')),
    failure('INVALID_ARGUMENT', /both/),
  );
  fs.renameSync(path('packed/a/b.TPZ'), path('packed/a/c.tpz.1'));
  await assert.rejects(
    decompressFile(path('packed'), path('again')),
    failure('TRUNCATED', /c\.tpz\.1/),
  );
});

test('a name that is not UTF-8, or a file that cannot be read, fails the job', onLinux, (t) => {
  const path = scratchFolder(t);
  fill(path(), { 'odd/a': '1', 'closed/sub/secret': '2' });
  fs.writeFileSync(Buffer.concat([Buffer.from(path('odd/caf')), Buffer.of(0xe9)]), '');
  assert.match(cli(['compress', path('odd')]).err, /caf.*not valid UTF-8 \(IO\)/);

  // Root may read anything, so the job gives that up once its code is loaded.
  fs.chmodSync(path(), 0o777);
  fs.chmodSync(path('closed/sub'), 0o444);
  const { stdout } = spawnSync(process.execPath, [
    '--input-type=module',
    '-e',
    `
    import { compressFile } from 'tensorpress/node';
    if (process.getuid() === 0) process.setuid(65534);
    await compressFile(...process.argv.slice(1)).catch(({ code, message }) => console.log(code, message));`,
    path('closed'),
    path('out'),
  ]);
  fs.chmodSync(path('closed/sub'), 0o755);
  assert.match(String(stdout), /^IO cannot read .*secret.*EACCES/);
  assert.deepEqual(fs.readdirSync(path()).sort(), ['closed', 'odd']);
});

test('an input that changes, grows or is replaced during the job is IO', async (t) => {
  const path = scratchFolder(t);
  const changes = [
    () => fs.appendFileSync(path('in'), 'x'),
    () => fs.writeFileSync(path('in'), 'x', { flag: 'r+' }),
    () => fs.rmSync(path('in')),
  ];
  for (const [job, bytes] of [
    [compressFile, model],
    [compressFile, 'tiny'],
    [decompressFile, await compress(model)],
  ]) {
    for (const change of changes) {
      fs.writeFileSync(path('in'), bytes);
      fs.utimesSync(path('in'), 1, 1);
      const pending = [change];
      await assert.rejects(
        job(path('in'), path('out'), { onProgress: () => pending.pop()?.() }),
        failure('IO', /in( changed|: ENOENT)/),
      );
      assert.deepEqual(
        namesUnder(path()).filter((name) => name !== 'in'),
        [],
      );
    }
  }
});

test('--force spares a part of the input, and the file behind standard input', (t) => {
  const path = scratchFolder(t);
  fill(path(), { s: model });
  cli(['compress', path('s'), '--split', '1MB']);
  const before = fs.readFileSync(path('s.tpz.1'));
  for (const command of [
    'decompress s.tpz -o s.tpz.1 -f',
    'compress - -o s -f < s',
    'decompress - -o s.tpz -f < s.tpz',
    'compress s -o - >> s',
  ])
    assert.match(shell(`tp ${command}`, path()).stderr, /is the input/, command);
  assertBytes(fs.readFileSync(path('s')), model);
  assertBytes(fs.readFileSync(path('s.tpz.1')), before);
});

test("an output's own leftover parts are removed, and nothing else", async (t) => {
  const path = scratchFolder(t);
  fill(path('in'), { a: model, 'sub/old': 'old' });
  await compressFile(path('in/a'), path('lone/a.tpz'), { split: 1e6 });
  await compressFile(path('in'), path('out'), { split: 1e6 });
  const packed = await compress(model);
  const foreign = { 'a.tpz.8': 'notes', 'a.tpz.9': packed, 'other.tpz': packed };
  for (const folder of ['lone', 'out']) fill(path(folder), foreign);
  fs.rmSync(path('in/sub'), { recursive: true });
  const { text } = await warningsOf((options) => compressFile(path('in'), path('out'), options));
  assert.match(text, /removed .*a\.tpz\.1/);
  assert.equal(cli(['compress', path('in/a'), '-o', path('lone/a.tpz'), '--force']).status, 0);
  const expected = ['a.tpz', ...Object.keys(foreign)];
  assert.deepEqual(namesUnder(path('lone')), expected);
  assert.deepEqual(namesUnder(path('out')), [...expected, 'sub', join('sub', 'old.tpz')]);
});

test('an update stays for as long as it leads to the output, and restores a folder', async (t) => {
  const path = scratchFolder(t);
  const weights = normal(250000);
  const [first, second, third] = [weights, fineTuned(weights), fineTuned(weights, 1)].map(
    (values) => safetensors({ w: ['F32', [500, 500], values] }),
  );
  const release = async (bytes, options) => {
    fill(path('in'), { m: bytes });
    await compressFile(path('in'), path('out'), { bits: 4, ...options });
    return namesUnder(path('out')).filter((name) => name.includes('.from-'));
  };
  await release(first);
  fs.cpSync(path('out'), path('first'), { recursive: true });
  const [update] = await release(second, { base: path('first') });
  const expected = await decompress(fs.readFileSync(path('out/m.tpz')));

  // A visitor's folder: what they held, and the update.
  fs.cpSync(path('first'), path('held'), { recursive: true });
  fs.cpSync(path('out', update), path('held', update));
  await decompressFile(path('held'), path('restored'), { base: path('first') });
  assertBytes(fs.readFileSync(path('restored/m')), expected);
  assert.deepEqual(await release(third), []);
});

test("two graphs whose data have one name never get each other's weights", async (t) => {
  const path = scratchFolder(t);
  const graph = onnxModel({
    shape: [0, 128],
    nodes: [node('MatMul', ['x', 'w'], ['y'])],
    initializers: [{ 1: [128, 128], 2: 1, 8: 'w', 13: { 1: 'location', 2: 'm.data' }, 14: 1 }],
  });
  const weights = { en: normal(128 * 128, 0.1, 1), de: normal(128 * 128, 0.1, 2) };
  for (const [name, values] of Object.entries(weights)) {
    fill(path(name), { 'm.onnx': graph, 'm.data': values });
    await compressFile(path(name, 'm.onnx'), path('out', `${name}.onnx.tpz`), { bits: 8 });
  }
  await decompressFile(path('out'), path('restored'));
  for (const [name, values] of Object.entries(weights)) {
    const restored = await weightsIn(path('restored'), `${name}.onnx`);
    assert.ok(snrOf(values, restored) > 40, name);
  }
  // An exact copy can't be given another name for its data.
  await assert.rejects(
    compressFile(path('de/m.onnx'), path('out/exact.onnx.tpz')),
    failure('INVALID_ARGUMENT', /en\.onnx\.tpz keeps its weights in .*m\.data/),
  );
});

test('a file that appears at the output stays, and a folder is written whole or not at all', async (t) => {
  const path = scratchFolder(t);
  fill(path('in'), { a: 'a', b: model, c: 'c' });
  const appear =
    (make) =>
    ({ done, total }) =>
      done === total && make();
  await assert.rejects(
    compressFile(path('in'), path('out'), {
      overwrite: false,
      onProgress: appear(() => fill(path('out'), { 'b.tpz': 'theirs' })),
    }),
    failure('IO', /b\.tpz exists/),
  );
  assert.deepEqual(namesUnder(path('out')), ['b.tpz']);

  // Only the last name turns out to be too long, when it is given.
  fill(path('in'), { ['z'.repeat(253)]: 'z' });
  await assert.rejects(compressFile(path('in'), path('out')), failure('IO', /zzz/));
  assert.deepEqual(namesUnder(path('out')), ['b.tpz']);
  assert.equal(fs.readFileSync(path('out/b.tpz'), 'utf8'), 'theirs');
});

test('two outputs that turn out to be one file undo the job', async (t) => {
  const path = scratchFolder(t);
  fill(path(), { 'in/a': 'a', 'in/b': 'b', 'out/a.tpz': 'earlier' });
  fs.symlinkSync('a.tpz', path('out/b.tpz'));
  await assert.rejects(
    compressFile(path('in'), path('out')),
    failure('INVALID_ARGUMENT', /one name/),
  );
  assert.deepEqual(namesUnder(path('out')), ['a.tpz', 'b.tpz']);
  assert.equal(fs.readFileSync(path('out/a.tpz'), 'utf8'), 'earlier');
});

test("output takes the input's permissions, and goes through links", onLinux, async (t) => {
  const path = scratchFolder(t);
  const modes = { '': 0o700, private: 0o600, tool: 0o755 };
  fill(path('in'), { private: model, tool: 't' });
  for (const [name, mode] of Object.entries(modes)) fs.chmodSync(path('in', name), mode);
  await compressFile(path('in'), path('packed'), { split: 1e6 });
  await decompressFile(path('packed'), path('out'));
  for (const [name, mode] of Object.entries(modes))
    assert.equal(fs.statSync(path('out', name)).mode & 0o777, mode);
  assert.equal(fs.statSync(path('packed/private.tpz.1')).mode & 0o777, 0o600);

  fs.symlinkSync('target', path('link'));
  for (let round = 0; round < 2; round++) await compressFile(path('in/private'), path('link'));
  assert.ok(fs.lstatSync(path('link')).isSymbolicLink());
  const packed = fs.readFileSync(path('target'));
  assertBytes(await decompress(packed), model);
  assertBytes(cli(['compress', path('in/private'), '-o', '/dev/stdout']).bytes, packed);
  for (const to of ['/dev/stdout > got', '/dev/fd/1 | cat > got', '/dev/fd/3 3> got']) {
    assert.equal(shell(`tp compress in/private -o ${to}`, path()).status, 0);
    assertBytes(fs.readFileSync(path('got')), packed, to);
  }
});

test('1,100 files need few descriptors, and too little address space is named', onLinux, (t) => {
  const path = scratchFolder(t);
  fill(
    path('in'),
    Object.fromEntries(Array.from({ length: 1100 }, (_, i) => [i, `${i}`.repeat(i % 2)])),
  );
  const { status, stderr } = shell(
    'ulimit -n 64; tp compress in && tp inspect in.tpz && tp decompress in.tpz -o out && diff -r in out',
    path(),
  );
  assert.equal(status, 0, stderr);
  assert.match(
    shell('ulimit -v 4000000; tp compress in/1', path()).stderr,
    /wasm could not reserve its memory/,
  );
});

test('SIGTERM ends a job that waits for a FIFO, at either end', onLinux, async (t) => {
  const path = scratchFolder(t);
  fill(path(), { m: model });
  spawnSync('mkfifo', [path('fifo')]);
  for (const hasPeer of [false, true]) {
    for (const [input, output] of [
      ['fifo', 'out'],
      ['m', 'fifo'],
    ]) {
      const peer = hasPeer ? fs.openSync(path('fifo'), 'r+') : undefined;
      const child = spawn(process.execPath, [CLI, 'compress', path(input), '-o', path(output)]);
      await pause(700);
      child.kill('SIGTERM');
      const stuck = setTimeout(() => child.kill('SIGKILL'), 20000);
      assert.deepEqual(await once(child, 'exit'), [null, 'SIGTERM']);
      clearTimeout(stuck);
      if (hasPeer) fs.closeSync(peer);
    }
  }
  assert.deepEqual(namesUnder(path()), ['fifo', 'm']);
});

test("a later run removes what a killed one left, but not a living one's", onLinux, async (t) => {
  const path = scratchFolder(t);
  fs.writeFileSync(path('in'), layered(24));
  const temporaries = () => fs.readdirSync(path()).filter((name) => name.endsWith('.tmp'));
  const job = spawn(process.execPath, [CLI, 'compress', path('in'), '--bits', '4']);
  await until(() => temporaries().length > 0);
  job.kill('SIGSTOP');
  await compressFile(path('in'), path('one.tpz'));
  assert.equal(temporaries().length, 1);
  job.kill('SIGKILL');
  await once(job, 'exit');
  await compressFile(path('in'), path('two.tpz'));
  assert.deepEqual(temporaries(), []);
});

test('the update of external data is printed under the path that it has, and inspect names its base', (t) => {
  const path = scratchFolder(t);
  const location = { 1: 'location', 2: 'm.data' };
  const graph = onnxModel({
    nodes: [node('MatMul', ['x', 'w'], ['y'])],
    initializers: [{ 1: [300, 300], 2: 1, 8: 'w', 13: location, 14: 1 }],
    shape: [0, 300],
  });
  const weights = normal(90000);
  fill(path('1'), { 'm.onnx': graph, 'm.data': weights });
  fill(path('2'), { 'm.onnx': graph, 'm.data': fineTuned(weights) });
  cli(['compress', path('1/m.onnx'), '--bits', '6']);
  const { out } = cli([
    'compress',
    path('2/m.onnx'),
    '--bits',
    '6',
    '--base',
    path('1/m.onnx.tpz'),
  ]);
  const [, update] = /^(.*): an update of/m.exec(out);
  const { id } = JSON.parse(cli(['verify', path('1/m.data.tpz'), '--json']).out);
  assert.equal(update, path(`2/m.data.tpz.from-${id}`));
  assert.match(cli(['inspect', update]).out, new RegExp(`from ${id}, .* m\\.data\\.tpz`));
});
