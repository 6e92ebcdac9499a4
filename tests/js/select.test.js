import assert from 'node:assert/strict';
import { test } from 'node:test';
import { argmax, argmin, caffeArgmax, init, Tensor, topk } from 'tensorpress';
import { DTYPES, failure, golden, product, random } from './support.js';

await init();

test("MNN's values", () => {
  for (const { op, options, shape, input, outputShape, output } of golden('argmax')) {
    const result = ({ argmax, argmin }[op] ?? caffeArgmax)(
      new Tensor('float32', input, shape),
      options,
    );
    assert.deepEqual(
      [result.shape, [...result.data]],
      [outputShape, output.map(Math.fround)],
      JSON.stringify(options),
    );
  }
});

/** The indices of every slice, fully sorted, as [outer, inner]. */
function sortedSlices(values, shape, axis, sign) {
  const [length, inner] = [shape[axis], product(shape.slice(axis + 1))];
  return Array.from({ length: values.length / length }, (_, slice) => {
    const at = (i) =>
      sign * values[(Math.floor(slice / inner) * length + i) * inner + (slice % inner)];
    return Array.from({ length }, (_, i) => i).sort(
      (a, b) => Number.isNaN(at(a)) - Number.isNaN(at(b)) || at(b) - at(a) || a - b,
    );
  });
}

test('every type and axis agrees with a sort, on ties, NaN and infinity', () => {
  const next = random(5);
  const pick = () =>
    next() < 0.1
      ? [Number.NaN, -Infinity, -0][Math.floor(3 * next())]
      : Math.round(300 * (next() - 0.4));
  for (const dtype of DTYPES) {
    const large = ['float32', 'uint64'].includes(dtype) ? [[70001], [21, 5000], [9000, 5]] : [];
    for (const shape of [[1], [3, 2, 1], [2, 700], [3, 5, 19], ...large]) {
      const input = new Tensor(dtype, Array.from({ length: product(shape) }, pick), shape);
      const values = input.cast('float64').data;
      for (const axis of shape.keys()) {
        for (const [best, sign] of [
          [argmax, 1],
          [argmin, -1],
        ]) {
          const slices = sortedSlices(values, shape, axis, sign);
          const label = `${dtype} ${shape} axis ${axis}`;
          assert.deepEqual(
            [...best(input, { axis: axis - shape.length }).data],
            slices.map(([first]) => first),
            label,
          );
          const [k, inner] = [Math.min(shape[axis], 50), product(shape.slice(axis + 1))];
          const top = topk(input, k, { axis, largest: sign > 0 });
          const expected = top.indices.data.map(
            (_, i) =>
              slices[Math.floor(i / (k * inner)) * inner + (i % inner)][Math.floor(i / inner) % k],
          );
          assert.deepEqual(top.indices.data, expected, label);
          assert.equal(top.values.cast('float64').data[0], values[slices[0][0] * inner]);
        }
      }
    }
  }
});

test('edge cases', () => {
  assert.equal(argmax(new Float32Array(500).fill(Number.NaN)).toArray(), 0);
  assert.equal(argmax(new Float32Array(500).fill(Number.NaN).fill(-Infinity, 300)).toArray(), 300);
  assert.equal(argmax(BigUint64Array.of(2n ** 64n - 2n, 2n ** 64n - 1n, 0n)).toArray(), 1);
  assert.deepEqual(argmin(Tensor.zeros('int8', [2, 3]), { keepDims: true }).shape, [2, 1]);
  assert.deepEqual(topk(Tensor.zeros('int8', [2, 3]), 0).values.shape, [2, 0]);
  const batch = new Tensor('int8', [1, 5, 7, -2], [2, 2, 1, 1]);
  assert.deepEqual(
    [...caffeArgmax(batch, { topK: 3, outMaxVal: true }).data],
    [1, 0, 0, 5, 1, 0, 0, 1, 0, 7, -2, 0],
  );
  assert.throws(() => argmax(Tensor.zeros('int8', [2, 0])), failure('INVALID_ARGUMENT', /empty/));
  assert.throws(() => argmax(batch, { axis: 4 }), failure('INVALID_ARGUMENT', /axis/));
  for (const k of [-1, 2, 0.5])
    assert.throws(() => topk(batch, k), failure('INVALID_ARGUMENT', /^k /));
});
