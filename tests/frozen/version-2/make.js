// Adds the fixtures that are not there yet. One that exists is never rewritten: every later
// release must read it.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { calibrate, compress, decompress, init, Tensor, tune } from 'tensorpress';
import { importPeer } from '../../interop/resources.js';
import { correlatedSamples, twoLayers } from '../../js/networks.js';
import { normal, safetensors, transposed } from '../../js/support.js';

await init();
const pathOf = (name) => new URL(name, import.meta.url);
const made = (name) => readFileSync(pathOf(name));
const DTYPES = { F32: 'float32', F16: 'float16', BF16: 'bfloat16' };
const matrix = (values, type = 'F32') => [
  type,
  [128, 128],
  Tensor.from(values).cast(DTYPES[type]).data,
];

/** A `change` above 0 gives a later version. */
function weights(change) {
  const values = (seed, shape = (x) => x) => {
    const moves = normal(16384, change, 100 + seed);
    return normal(16384, 0.02, seed).map((x, i) => shape(x, i) + moves[i]);
  };
  const scaled = values(1, (x, i) => x * 2 ** ((i >> 7) % 4));
  return safetensors({
    scaled: matrix(scaled),
    same: matrix(scaled),
    turned: matrix(transposed(scaled, 128)),
    'embed_tokens.weight': matrix(
      values(2, (x, i) => x + (Math.sin(i % 128) * Math.cos(i >> 7)) / 10),
      'BF16',
    ),
    outliers: matrix(values(3, (x, i) => (i % 999 ? x : 3)).fill(0, 300, 500), 'F16'),
    unchanged: matrix(normal(16384, 0.02, 4), 'BF16'),
  });
}

const [older, newer] = [weights(0), weights(0.0005)];
const codes = Int8Array.from(normal(16384, 1), (x, i) => Math.round(x * 2 ** ((i >> 7) % 4)));
const network = twoLayers({ inputs: 64, hidden: 128, outputs: 64 });
const statistics = () => made('statistics.safetensors');
const asInt8 = () => ({ statistics: statistics(), as: 'int8' });

const FIXTURES = {
  'classes.tpz': () => compress(safetensors({ codes: ['I8', [128, 128], codes] })),
  'exact.tpz': () => compress(older),
  'exact-update.tpz': () => compress(newer, { base: made('exact.tpz') }),
  'trellis.tpz': () => compress(older, { bits: 4 }),
  'trellis-update.tpz': () => compress(newer, { bits: 4, base: made('trellis.tpz') }),
  'fine.tpz': () => compress(older, { bits: 9 }),
  'network.tpz': () => compress(network),
  'statistics.safetensors': async () =>
    calibrate(network, {
      runtime: await importPeer('onnxruntime-web'),
      samples: correlatedSamples(16, 64),
    }),
  'plan.json': async () =>
    JSON.stringify(await tune(network, { ...asInt8(), bits: 4, evaluate: () => 0 })),
  'int8.tpz': () => compress(network, { ...asInt8(), bits: 4 }),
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
