// Adds the fixtures that are not there yet. One that exists is never rewritten: every later
// release must read it.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import * as runtime from 'onnxruntime-web';
import { calibrate, compress, decompress, tune } from 'tensorpress';
import { correlatedSamples, twoLayers, weight } from '../../js/networks.js';
import { initializer } from '../../js/onnx-builder.js';
import { normal, safetensors } from '../../js/support.js';
import { cacheAfterVisits } from './visits.js';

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
