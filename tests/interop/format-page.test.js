import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FROZEN } from '../js/frozen.js';
import { python } from './resources.js';

test('a decoder written from docs/format.md reads the frozen files, which cover every codec and record', () => {
  const files = FROZEN.filter(({ name }) => name.endsWith('.tpz'));
  const seen = python(
    new URL('python/second_decoder.py', import.meta.url),
    ...files.map(({ path }) => path),
  );
  assert.deepEqual(seen, {
    hashes: files.map(({ hash }) => hash),
    codecs: [...Array(20).keys()],
    kinds: [1, 2, 3, 4, 5, 6, 7, 8, 9],
  });
});
