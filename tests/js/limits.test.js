import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OVERSIZED, refusalOf } from './oversized.js';
import { scratchFolder } from './support.js';

for (const [name, [pattern]] of Object.entries(OVERSIZED)) {
  test(`past a limit, a file is refused in under 512 MB: ${name}`, (t) => {
    const { code, message, megabytes } = refusalOf(name, scratchFolder(t)('model'));
    assert.equal(code, 'LIMIT', message);
    assert.match(message, pattern);
    assert.ok(megabytes < 512, `${megabytes} MB`);
  });
}
