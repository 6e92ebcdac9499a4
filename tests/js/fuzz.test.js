// Seeded mutations of every format. `npm run fuzz` runs them for longer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import {
  CompressedMatrix,
  compress,
  decompress,
  inspect,
  openModel,
  readArk,
  Tensor,
  TensorpressError,
  writeArk,
} from 'tensorpress';
import { SAMPLES } from './samples.js';
import { assertBytes, collect, joinBytes, readAll, recordsOf } from './support.js';

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const settingsFor = (originals) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  ...(seconds
    ? { numRuns: 1e9, interruptAfterTimeLimit: 1000 * seconds }
    : { numRuns: 120 * originals.length }),
});

// Structure sits at both ends of a file.
const place = fc.oneof(
  fc.nat(200),
  fc.nat(200).map((n) => -n - 1),
  fc.nat(1e5),
);
const bytes = fc.oneof(
  fc.uint8Array({ maxLength: 4 }),
  fc
    .constantFrom([255, 255, 255, 255], [0, 0, 0, 0], [57, 57, 57, 57])
    .map((list) => Uint8Array.from(list)),
);
const edits = fc.array(
  fc.tuple(place, bytes, fc.constantFrom('replace', 'replace', 'replace', 'insert', 'cut')),
  { minLength: 1, maxLength: 3 },
);

const mutate = (original, list) =>
  list.reduce((file, [where, fresh, kind]) => {
    const at = (where + 1000 * file.length) % (file.length || 1);
    return joinBytes(
      file.subarray(0, at),
      fresh,
      kind === 'cut' ? '' : file.subarray(kind === 'insert' ? at : at + fresh.length),
    );
  }, original);

/** A refusal is fine; any other error is not. */
const orRefused = (promise) =>
  promise.catch((error) => assert.ok(error instanceof TensorpressError, error.stack));

async function readEverything(input) {
  await inspect(input);
  const model = await openModel(input);
  for (const name of model.names) await orRefused(model.get(name));
}

const lossy = await compress(SAMPLES.safetensors, { bits: 4 });
const matrix = Tensor.from(Array(9).fill([1, 2, 3]));
const archives = [{}, { text: true }].map((options) =>
  readAll(
    writeArk(
      [
        ['a', CompressedMatrix.from(matrix)],
        ['b', matrix],
      ],
      options,
    ),
  ),
);
const { 'model.json': json, ...shards } = SAMPLES.tfjs;
const MODELS = { ...SAMPLES, tfjs: json };
const KALDI = [SAMPLES.kaldi, ...(await Promise.all(archives))];

async function check(originals, property) {
  let runs = 0;
  const run = (which, list) =>
    property(mutate(originals[which], list), which).then(() => void runs++);
  await fc.assert(
    fc.asyncProperty(fc.nat(originals.length - 1), edits, run),
    settingsFor(originals),
  );
  if (seconds) console.log(`Done ${runs} runs in ${seconds} second(s)`);
}

for (const [format, original] of Object.entries(MODELS)) {
  test(`${format}: a mutated file round-trips, and is read or refused`, () =>
    check(format === 'kaldi' ? KALDI : [original], async (file) => {
      const input = { file, ...(format === 'tfjs' && shards) };
      const packed = await compress(input);
      assertBytes(await decompress(packed.file), file);
      for (const form of [input, packed]) await orRefused(readEverything(form));
      await orRefused(
        compress(input, { bits: 4 }).then(async (small) =>
          assert.equal((await decompress(small.file)).length, file.length),
        ),
      );
      if (format === 'kaldi') await orRefused(collect(readArk(file)));
    }));
}

const [header, frame] = recordsOf(lossy);
const expected = await decompress(lossy);
const INDEX = joinBytes(
  Uint32Array.of(1, frame.length, expected.length),
  JSON.stringify({
    storage: [
      { quantized: { dtype: 'int32', scale: 2, min: 1 } },
      { encoding: 'varint', columnMajor: true, bigEndian: true },
      { encoding: 'deflate' },
      { encoding: 'kaldi' },
    ],
    format: 'npz',
    name: ['a', 'b', 'c', 'd'],
    dtype: ['uint8', 'int32', 'float32', 'float32'],
    shape: [[8], [2, 4], [2], [2]],
    gap: [8, 0, -8, 0],
    length: [8, 8, 8, 8],
    start: [0, null, null, null],
  }),
);

/** `lossy` with this index, behind a right checksum: a file's first frame has the one it needs. */
async function withIndex(content) {
  const [, record] = recordsOf(await compress(content));
  const end = joinBytes(Uint8Array.of(4), Uint32Array.of(record.length, 0, 0, 0));
  return joinBytes(header, frame, record.with(0, 2), end);
}

test('container: a mutated .tpz gives the right bytes or none, and any index is read or refused', async () => {
  assert.equal((await inspect(await withIndex(INDEX))).tensors.length, 4);
  await check([lossy, INDEX], async (file, which) => {
    if (which === 1) return orRefused(readEverything(await withIndex(file)));
    await orRefused(decompress(file).then((restored) => assertBytes(restored, expected)));
    await orRefused(readEverything(file));
  });
});
