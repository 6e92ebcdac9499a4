import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/shell.js';
import { python } from './resources.js';

test('a decoder written from docs/format.md reads the frozen files, which cover every codec', () => {
  const frozen = Object.entries(
    JSON.parse(readFileSync(join(root, 'tests/frozen/hashes.json'))),
  ).filter(([name]) => name.endsWith('.tpz'));
  const seen = python(
    new URL('python/second_decoder.py', import.meta.url),
    ...frozen.map(([name]) => join(root, 'tests/frozen', name)),
  );
  assert.deepEqual(seen, { hashes: frozen.map(([, hash]) => hash), codecs: [...Array(14).keys()] });
});
