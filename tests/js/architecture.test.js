import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { test } from 'node:test';

// As in docs/architecture.md.
const FLOORS =
  'base io engine threads tensor huffman nn kaldi formats model container fetch run encoder tuning report job api node cli integrations'.split(
    ' ',
  );
const root = new URL('../../js/', import.meta.url);
const files = readdirSync(root, { recursive: true })
  .map((path) => path.replaceAll('\\', '/'))
  .filter((path) => /\/.*\.ts$/.test(path));
const floorOf = (path) => FLOORS.indexOf(path.split('/')[0]);

test('a folder uses only those before it, and only engine calls kernels', () => {
  for (const file of files) {
    const text = readFileSync(new URL(file, root), 'utf8');
    for (const [, target] of text.matchAll(/from '(\.[^']*)'/g)) {
      const floor = floorOf(posix.join(file, '..', target));
      assert.ok(floor >= 0 && floor <= floorOf(file), `${file} imports ${target}`);
    }
    if (!file.startsWith('engine/')) assert.doesNotMatch(text, /\.kernels\b/, file);
  }
});

test('no front end imports another, and none assembles a job of its own', () => {
  const FRONT_ENDS = [
    /^cli\//,
    /^api\/tune/,
    /^integrations\/vite\//,
    /^page\./,
    /^node\/compress-file/,
  ];
  const frontEndOf = (path) => FRONT_ENDS.findIndex((pattern) => pattern.test(path));
  for (const file of [...files, 'page.ts'].filter((path) => frontEndOf(path) >= 0)) {
    const text = readFileSync(new URL(file, root), 'utf8');
    for (const [, target] of text.matchAll(/from '(\.[^']*)'/g)) {
      const path = posix.join(file, '..', target);
      assert.ok([-1, frontEndOf(file)].includes(frontEndOf(path)), `${file} imports ${target}`);
      assert.doesNotMatch(path, /encode-model|start-analysis|tuning\/(search|calibrate)/, file);
    }
  }
});

const STAGES = 'pieces read base analyse plan quantize lower code write'.split(' ');

test("the encoder's stages use only those before them, and none knows a target by name", () => {
  // The files at its top come last.
  const stageOf = (path) => (path.split('/').length > 2 ? STAGES.indexOf(path.split('/')[1]) : 99);
  for (const file of files.filter((path) => path.startsWith('encoder/'))) {
    const text = readFileSync(new URL(file, root), 'utf8');
    assert.ok(stageOf(file) >= 0, `${file} is in no stage`);
    for (const [, target] of text.matchAll(/from '(\.[^']*)'/g)) {
      const path = posix.join(file, '..', target);
      if (path.startsWith('encoder/'))
        assert.ok(stageOf(path) <= stageOf(file), `${file} imports ${target}`);
    }
    assert.doesNotMatch(text, /\bas ===|\.as ===/, file);
  }
});

test('the public types need none that the package lacks', () => {
  const entries = ['index', 'decode', 'node', 'run', 'transformers', 'vite'];
  const reached = new Set(entries.map((name) => `../dist/types/${name}.d.ts`));
  for (const file of reached) {
    const text = readFileSync(new URL(file, root), 'utf8');
    assert.doesNotMatch(text, /#kernels/, file);
    for (const [, target] of text.matchAll(/['"](\.[^'"]*)\.js['"]/g))
      reached.add(posix.join(file, '..', `${target}.d.ts`));
  }
});
