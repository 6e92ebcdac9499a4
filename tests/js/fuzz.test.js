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
import { assertBytes, collect, joinBytes, readAll } from './support.js';

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const settings = {
  seed: Number(process.env.FUZZ_SEED ?? 1),
  ...(seconds ? { numRuns: 1e9, interruptAfterTimeLimit: 1000 * seconds } : { numRuns: 120 }),
};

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
const MODELS = {
  ...SAMPLES,
  tfjs: json,
  'compressed kaldi': await archives[0],
  'text kaldi': await archives[1],
};

// Concurrent, so that all share the time limit.
test('mutations', { concurrency: true }, async (t) => {
  const check = (name, property) =>
    t.test(name, () => fc.assert(fc.asyncProperty(edits, property), settings));
  const runs = Object.entries(MODELS).map(([format, original]) =>
    check(`a mutated ${format} file round-trips, and is read or refused`, async (list) => {
      const file = mutate(original, list);
      const input = { file, ...(format === 'tfjs' && shards) };
      const packed = await compress(input);
      assertBytes(await decompress(packed.file), file);
      for (const form of [input, packed]) await orRefused(readEverything(form));
      await orRefused(
        compress(input, { bits: 4 }).then(async (small) =>
          assert.equal((await decompress(small.file)).length, file.length),
        ),
      );
      if (format.includes('kaldi')) await orRefused(collect(readArk(file)));
    }),
  );
  const expected = await decompress(lossy);
  const container = check('a mutated .tpz gives the right bytes or none', async (list) => {
    await orRefused(
      decompress(mutate(lossy, list)).then((restored) => assertBytes(restored, expected)),
    );
    await orRefused(readEverything(mutate(lossy, list)));
  });
  await Promise.all([...runs, container]);
});
