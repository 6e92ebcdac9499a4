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
import { fixture } from './frozen.js';
import { SAMPLES } from './samples.js';
import {
  assertBytes,
  collect,
  joinBytes,
  product,
  readAll,
  recordsOf,
  warningsOf,
} from './support.js';

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const settingsFor = (originals) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  includeErrorInReport: true,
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

/** For a damaged file, a refusal is fine; any other error is not. */
const orRefused = (promise) =>
  promise.catch((error) => assert.ok(error instanceof TensorpressError, error.stack));

/** `isValid` forbids a refusal. Returns whether there are plain floats. */
async function readEverything(input, isValid = false) {
  const attempt = isValid ? (promise) => promise : orRefused;
  const model = await attempt(openModel(input));
  const { tensors = [] } = (await attempt(inspect(input))) ?? {};
  // Values that are encoded, or of a type that Tensor lacks, can only be judged by reading them.
  const isPlain = ({ dtype, shape, originalBytes }) =>
    dtype === 'float32' && originalBytes === 4 * product(shape);
  for (const tensor of model ? tensors : [])
    await (isPlain(tensor) ? attempt : orRefused)(model.get(tensor.name));
  return tensors.some(isPlain);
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

/** `property` returns whether the file was accepted. A reader that refused everything would be safe, and useless. */
async function check(originals, property) {
  for (const [which, original] of originals.entries())
    assert.ok(await property(original, which), `intact file ${which} was refused`);
  let [runs, accepted] = [0, 0];
  async function run(which, list) {
    if (await property(mutate(originals[which], list), which)) accepted++;
    runs++;
  }
  await fc.assert(
    fc.asyncProperty(fc.nat(originals.length - 1), edits, run),
    settingsFor(originals),
  );
  assert.ok(accepted > 0 || seconds > 0, `all of ${runs} mutated files were refused`);
  if (seconds) console.log(`Done ${runs} runs in ${seconds} second(s)`);
}

for (const [format, original] of Object.entries(MODELS)) {
  test(`${format}: a mutated file round-trips, and is read or refused`, () =>
    check(format === 'kaldi' ? KALDI : [original], async (file) => {
      const input = { file, ...(format === 'tfjs' && shards) };
      const { result: packed, codes } = await warningsOf((options) => compress(input, options));
      assertBytes(await decompress(packed.file), file);
      const isValid = codes.length === 0;
      const hasFloats = await readEverything(input, isValid);
      await readEverything(packed, isValid);
      const lossily = compress(input, { bits: 6 }).then(async (small) => {
        const restored = await decompress(small.file);
        // ONNX may move float16 values out of their varints.
        if (format !== 'onnx' || hasFloats) assert.equal(restored.length, file.length);
      });
      await (isValid && hasFloats ? lossily : orRefused(lossily));
      if (format === 'kaldi') await orRefused(collect(readArk(file)));
      return isValid && (await inspect(input)).tensors.length > 0;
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
    if (which === 1) {
      await readEverything(await withIndex(file));
      return orRefused(inspect(await withIndex(file)));
    }
    const restored = await orRefused(decompress(file));
    if (restored) assertBytes(restored, expected);
    await readEverything(file, Buffer.compare(file, lossy) === 0);
    return restored;
  });
});

const [update, base, copies, int4Update, int4Base] = [
  'version-2/trellis-update.tpz',
  'version-2/trellis.tpz',
  'version-2/exact.tpz',
  'version-3/int4-update.tpz',
  'version-3/int4.tpz',
].map(fixture);

test('update: a mutated update, base or file of copies gives the right bytes or none', async () => {
  await assert.rejects(decompress(update, { base: copies }), TensorpressError);
  const cases = [
    [update, (file) => decompress(file, { base })],
    [base, (file) => decompress(update, { base: file })],
    [int4Update, (file) => decompress(file, { base: int4Base })],
    [int4Base, (file) => decompress(int4Update, { base: file })],
    [copies, (file) => decompress(file)],
  ];
  const wanted = await Promise.all(cases.map(([original, restore]) => restore(original)));
  await check(
    cases.map(([original]) => original),
    async (file, which) => {
      const [, restore] = cases[which];
      const restored = await orRefused(restore(file));
      if (restored) assertBytes(restored, wanted[which]);
      await readEverything(file);
      return restored;
    },
  );
});

test('statistics: mutated statistics, or a mutated graph for any target, give a model or a refusal', async () => {
  const cases = [];
  for (const [version, as] of [
    ['version-2', 'int8'],
    ['version-3', 'int4'],
    ['version-3', 'float16'],
  ]) {
    const model = await decompress(fixture(`${version}/network.tpz`));
    const statistics = fixture(
      `${version}/statistics${as === 'float16' ? '-with-ranges' : ''}.safetensors`,
    );
    cases.push(
      [statistics, (file) => compress(model, { bits: 4, as, statistics: file }), true],
      [
        model,
        (file) => compress(file, { bits: 4, as, ...(as === 'float16' && { statistics }) }),
        false,
      ],
    );
  }
  await check(
    cases.map(([original]) => original),
    async (file, which) => {
      const [, pack, isGraphIntact] = cases[which];
      const packed = await orRefused(pack(file));
      if (packed) await readEverything(await decompress(packed), isGraphIntact);
      return packed;
    },
  );
});
