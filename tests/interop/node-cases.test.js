// ONNX's own tests of each operator. Each must pass or be refused: none may be answered wrongly.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Float16Array } from '@petamoriken/float16';
import { InferenceSession, Tensor } from '../../dist/run.js';
import { madeBy } from './resources.js';

const folder = madeBy('node_cases');
const cases = JSON.parse(readFileSync(join(folder, 'index.json')));

const ARRAYS = {
  bool: Uint8Array,
  float16: Uint16Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};
const arrayOf = (type) =>
  ARRAYS[type] ?? globalThis[`${type[0].toUpperCase()}${type.slice(1)}Array`];

function tensorsOf({ name, inputs, outputs }) {
  const bytes = new Uint8Array(readFileSync(join(folder, `${name}.bin`)));
  let at = 0;
  const next = ({ name, type, dims }) => {
    const size = dims.reduce((a, b) => a * b, arrayOf(type).BYTES_PER_ELEMENT);
    at += size;
    return [name, new Tensor(type, new (arrayOf(type))(bytes.slice(at - size, at).buffer), dims)];
  };
  return [inputs, outputs].map((side) => Object.fromEntries(side.map(next)));
}

const valuesOf = ({ type, data }) => (type === 'float16' ? new Float16Array(data.buffer) : data);

/** What is wrong with it, if anything. */
function faultOf(actual, expected, { name, rtol, atol }) {
  const absolute = NOISY.test(name) ? 1e-6 : atol;
  if (actual.type !== expected.type || String(actual.dims) !== String(expected.dims))
    return `${actual.type} [${actual.dims}] in place of ${expected.type} [${expected.dims}]`;
  const [ours, theirs] = [actual, expected].map(valuesOf);
  // The reference rounds to a half after each step, and we only at the end.
  const relative = actual.type === 'float16' ? Math.max(rtol, 2 ** -8) : rtol;
  const isClose = (a, b) =>
    a === b ||
    Object.is(a, b) ||
    (actual.type.startsWith('float') &&
      Number.isFinite(b) &&
      Math.abs(a - b) <= absolute + relative * Math.abs(b));
  const at = theirs.findIndex((value, i) => !isClose(ours[i], value));
  return at < 0 ? undefined : `${ours[at]} in place of ${theirs[at]}, at ${at}`;
}

// No runtime can give what these expect: one draw of NumPy's generator, and more digits of a
// logarithm than the sum in their own graph keeps.
const UNREACHABLE = /bernoulli|small_log_probability.*_expanded(_ver18)?$/;
// Where the exact result is 0, these expect NumPy's rounding error.
const NOISY = /test_dft/;

test("of ONNX's node tests, 1,300 or more pass, and all others are refused", async (t) => {
  const wrong = [];
  let [passed, typed] = [0, 0];
  for (const one of cases.filter(({ name }) => !UNREACHABLE.test(name))) {
    if (one.inputs) typed++;
    const session = await InferenceSession.create(join(folder, `${one.name}.onnx`), {
      intraOpNumThreads: 1,
    }).catch((error) => {
      if (error.code !== 'UNSUPPORTED') wrong.push(`${one.name}: ${error.message}`);
    });
    if (!session) continue;
    try {
      assert.ok(one.inputs, 'it has types that JavaScript lacks, and yet was not refused');
      const [feeds, expected] = tensorsOf(one);
      const outputs = await session.run(feeds);
      for (const [name, tensor] of Object.entries(expected))
        assert.equal(faultOf(outputs[name], tensor, one), undefined);
      passed++;
    } catch (error) {
      // Whether Dropout trains is known only from a run's inputs.
      if (error.code !== 'UNSUPPORTED' || !/training_dropout/.test(one.name))
        wrong.push(`${one.name}: ${error.actual || error.message}`);
    }
    await session.release();
  }
  t.diagnostic(`${passed} pass, of ${typed} with JavaScript's types`);
  assert.equal(wrong.join('\n'), '');
  assert.ok(passed >= 1300, `only ${passed} pass`);
});
