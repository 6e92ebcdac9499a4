// Adds the fixtures that are not there yet. One that exists is never rewritten: every later
// release must read it.
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as runtime from 'onnxruntime-web';
import { calibrate, compress, decompress, tune } from 'tensorpress';
import { compressFile } from 'tensorpress/node';
import { correlatedSamples, twoLayers, weight } from '../../js/networks.js';
import { initializer } from '../../js/onnx-builder.js';
import { cli, normal, safetensors } from '../../js/support.js';
import { cacheAfterSession, cacheAfterVisits } from './visits.js';

const pathOf = (name) => new URL(name, import.meta.url);
const made = (name) => readFileSync(pathOf(name));

/** A `change` above 0 gives a later version. */
function network(change) {
  const moves = normal(128 * 256, change, 7);
  const second = normal(128 * 256, 0.1, 2).map((value, i) => value + moves[i]);
  return twoLayers({
    initializers: [weight('first', [128, 256], 1), initializer('second', [256, 128], second)],
  });
}

const calibrated = (as) => ({ as, statistics: made('statistics.safetensors') });

const FIXTURES = {
  'network.tpz': () => compress(network(0)),
  'statistics.safetensors': () =>
    calibrate(network(0), { runtime, samples: correlatedSamples(16) }),
  'plan.json': async () =>
    JSON.stringify(await tune(network(0), { ...calibrated('int4'), bits: 3.5, evaluate: () => 0 })),
  'int4.tpz': () => compress(network(0), { as: 'int4', bits: 3.5 }),
  'int4-update.tpz': () =>
    compress(network(0.005), { as: 'int4', bits: 3.5, base: made('int4.tpz') }),
  'int8.tpz': () => compress(network(0), { ...calibrated('int8'), bits: 4 }),
  'float16.tpz': () => compress(network(0), { ...calibrated('float16'), bits: 4 }),
  'int4-float16.tpz': () => compress(network(0), { ...calibrated('int4-float16'), bits: 6 }),
  // Long enough for four sets of coders, of which the last round has three.
  'sets.tpz': () => compress(safetensors({ w: ['F32', [500, 460], normal(230000)] }), { bits: 4 }),
  'statistics-with-ranges.safetensors': () =>
    calibrate(network(0), { runtime, samples: correlatedSamples(16) }),
  'plan-with-reuse.json': async () => {
    const folder = mkdtempSync(join(tmpdir(), 'tensorpress-'));
    writeFileSync(join(folder, 'm.onnx'), network(0.005));
    const { plan } = await compressFile(join(folder, 'm.onnx'), join(folder, 'm.tpz'), {
      ...calibrated('int8'),
      samples: correlatedSamples(32, 128, 100),
      maxError: 0.2,
      base: made('int8.tpz'),
    });
    rmSync(folder, { recursive: true });
    return JSON.stringify(plan);
  },
  'cache-by-whole-url.json': async () => `${JSON.stringify(await cacheAfterVisits(), null, 2)}\n`,
  'statistics-of-shifted-copies.safetensors': () =>
    calibrate(network(0), { samples: correlatedSamples(16) }),
  'int4-in-halves.tpz': () => compress(network(0), { as: 'int4', bits: 6 }),
  'saved-plan.json': () => {
    const folder = mkdtempSync(join(tmpdir(), 'tensorpress-'));
    writeFileSync(join(folder, 'm.onnx'), network(0));
    cli('compress m.onnx --bits 4 --as int8 --save-plan plan.json'.split(' '), { cwd: folder });
    const plan = readFileSync(join(folder, 'plan.json'));
    rmSync(folder, { recursive: true });
    return plan;
  },
  'cache-of-a-session.json': async () =>
    `${JSON.stringify(await cacheAfterSession(made('int8.tpz')), null, 2)}\n`,
  'cache.json': async () => `${JSON.stringify(await cacheAfterVisits(), null, 2)}\n`,
};

const hashes = existsSync(pathOf('hashes.json')) ? JSON.parse(made('hashes.json')) : {};
for (const [name, make] of Object.entries(FIXTURES)) {
  if (existsSync(pathOf(name))) continue;
  const bytes = await make();
  writeFileSync(pathOf(name), bytes);
  if (!name.endsWith('.tpz')) continue;
  const restored = await decompress(bytes, { base: made(name.replace('-update', '')) });
  hashes[name] = createHash('sha256').update(restored).digest('hex');
}
writeFileSync(pathOf('hashes.json'), `${JSON.stringify(hashes, null, 2)}\n`);
