// Other quantizers, on the very tensors that tensorpress quantizes. The rest stays exact, and every
// peer gets its gzip.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress, inspect, openModel } from 'tensorpress';
import { condaPrefix } from '../scripts/toolchain.js';
import { bytesOf } from '../tests/js/support.js';
import { ask, scratch } from './python-peer.js';

const LARGEST_BLOCK = 256;

/** tfjs-converter's affine uint8, with zero nudged onto the grid. */
function uint8(values) {
  const [min, max] = [
    values.reduce((a, b) => Math.min(a, b), 0),
    values.reduce((a, b) => Math.max(a, b), 0),
  ];
  const scale = (max - min) / 255 || 1;
  const zero = Math.round(-min / scale);
  const codes = Uint8ClampedArray.from(values, (value) => value / scale + zero);
  return { stored: codes, restored: Float32Array.from(codes, (code) => (code - zero) * scale) };
}

const ggml = (kind) => async (values) => {
  const padded = new Float32Array(Math.ceil(values.length / LARGEST_BLOCK) * LARGEST_BLOCK);
  padded.set(values);
  writeFileSync(scratch('values'), padded);
  await ask(
    'ggml',
    join(condaPrefix('llama.cpp', ['llama.cpp=*=cpu*']), 'lib/libggml-base.so'),
    kind,
    scratch('values'),
  );
  return {
    stored: readFileSync(scratch('values.blocks')),
    restored: readFileSync(scratch('values')).subarray(0, values.byteLength),
  };
};

const QUANTIZERS = {
  ...Object.fromEntries(['Q4_0', 'Q4_K', 'Q6_K', 'Q8_0'].map((kind) => [kind, ggml(kind)])),
  'TF.js uint8': uint8,
};

/** Yields each peer's name, size and restored model. */
export async function* peerResults(original) {
  const names = (await inspect(await compress(original, { bits: 4 }))).tensors
    .filter(({ step }) => step)
    .map(({ name }) => name);
  const model = await openModel(original);
  const rest = Buffer.from(original);
  const places = [];
  for (const name of names) {
    const { data } = await model.get(name);
    const at = rest.indexOf(bytesOf(data), places.at(-1)?.at);
    places.push({ at, data });
    rest.fill(0, at, at + data.byteLength);
  }
  const gaps = [...places, { at: rest.length }].map(({ at }, i) =>
    rest.subarray(i && places[i - 1].at + places[i - 1].data.byteLength, at),
  );
  const restBytes = gzipSync(Buffer.concat(gaps)).length;
  for (const [name, quantize] of Object.entries(QUANTIZERS)) {
    let bytes = restBytes;
    for (const { at, data } of places) {
      const { stored, restored } = await quantize(data);
      bytes += gzipSync(bytesOf(stored)).length;
      rest.set(bytesOf(restored), at);
    }
    yield { name, bytes, model: rest };
  }
}
