import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  add,
  avgPool2d,
  Conv2d,
  chain,
  conv2d,
  init,
  linear,
  maxPool2d,
  packWinogradWeights,
  softmax,
  Tensor,
  winogradMatrices,
} from 'tensorpress';
import { convError } from './reference-conv.js';
import { failure, golden, normal, product, random } from './support.js';

await init();
const INVALID = 'INVALID_ARGUMENT';
const tensor = (shape, seed = 1) => new Tensor('float32', normal(product(shape), 1, seed), shape);

function assertClose(actual, expected, tolerance = 1e-5) {
  const scale = Math.max(...expected.map(Math.abs));
  assert.equal(actual.length, expected.length);
  assert.ok(
    expected.every((value, i) => Math.abs(value - actual[i]) <= tolerance * scale),
    `${actual.slice(0, 8)} is not ${expected.slice(0, 8)}`,
  );
}

/** Swaps the two middle axes of [n, a, b], as a tensor of `shape`. */
function swapped({ data }, a, b, shape) {
  return new Tensor(
    'float32',
    data.map((_, i) => data[i - (i % (a * b)) + (i % a) * b + (Math.floor(i / a) % b)]),
    shape,
  );
}
const toNhwc = (x, [n, c, h, w] = x.shape) => swapped(x, c, h * w, [n, h, w, c]);
const toNchw = (x, [n, h, w, c] = x.shape) => swapped(x, h * w, c, [n, c, h, w]);

test("MNN's matrices and packed weights", () => {
  for (const { unit, kernel, interp, dividedInG, ...expected } of golden('winograd-matrices')) {
    for (const [name, matrix] of Object.entries(
      winogradMatrices(unit, kernel, { interp, dividedInG }),
    ))
      assertClose(matrix.data, expected[name]);
  }
  for (const { options, shape, weights, packedShape, packed } of golden('winograd-packing')) {
    const ours = packWinogradWeights(new Tensor('float32', weights, shape), options);
    assert.deepEqual(ours.shape, packedShape);
    assertClose(ours.data, packed);
  }
  assert.deepEqual(
    packWinogradWeights(tensor([1, 1, 1, 3]), { unit: [1, 4] }).shape,
    [6, 1, 1, 4, 4],
  );
  assert.throws(() => winogradMatrices(20, 3), failure(INVALID, /unit/));
  assert.throws(() => winogradMatrices(2, 3, { interp: 0 }), failure(INVALID, /interp/));
});

test('seeded shapes and options agree with a float64 loop', () => {
  const next = random(11);
  const pick = (...choices) => choices[Math.floor(next() * choices.length)];
  const upTo = (most) => 1 + Math.floor(next() * most);
  for (let trial = 0; trial < 500; trial++) {
    const kernel = pick(
      [3, 3],
      [3, 3],
      [5, 5],
      [7, 7],
      [1, 1],
      [1, upTo(7)],
      [upTo(7), 1],
      [upTo(4), upTo(4)],
    );
    const groups = pick(1, 1, 1, 2, 13);
    const [inputs, outputs] = groups === 13 ? [1, pick(1, 1, 2)] : [pick(1, 3, upTo(40)), upTo(20)];
    const plain = next() < 0.6;
    const [stride, dilation] = [0, 1].map(() => (plain ? [1, 1] : [upTo(3), upTo(3)]));
    const padding = [0, 0, 0, 0].map(() => upTo(5) - 1);
    const size = kernel.map(
      (k, i) =>
        Math.max(1, (k - 1) * dilation[i] + 1 - padding[i] - padding[i + 2]) +
        upTo(pick(3, 20, inputs < 4 ? 90 : 20)) -
        1,
    );
    const forced =
      plain &&
      Math.max(...kernel) > 1 &&
      pick({}, { algorithm: 'winograd' }, { unit: Math.max(2, upTo(9 - Math.max(...kernel))) });
    const options = {
      stride,
      dilation,
      padding,
      groups,
      bias: pick(undefined, normal(groups * outputs, 1)),
      activation: pick(undefined, 'relu', 'relu6'),
      ...forced,
    };
    const [input, weights] = [
      tensor([upTo(2), groups * inputs, ...size], trial),
      tensor([groups * outputs, inputs, ...kernel], -trial),
    ];
    const layer = new Conv2d(weights, { ...options, layout: 'nhwc' });
    for (const result of [conv2d(input, weights, options), toNchw(layer.run(toNhwc(input)))]) {
      const expected = size.map(
        (n, i) =>
          Math.floor(
            (n + padding[i] + padding[i + 2] - (kernel[i] - 1) * dilation[i] - 1) / stride[i],
          ) + 1,
      );
      assert.deepEqual(result.shape.slice(2), expected);
      assert.ok(
        convError(result, input, weights, options) < 1e-4,
        `trial ${trial}: ${input.shape} * ${weights.shape}`,
      );
    }
    layer.dispose();
  }
});

test("'same' pads as TensorFlow does, and a layer reuses `out` and its own copy of the weights", () => {
  const [input, weights] = [tensor([1, 2, 8, 7]), tensor([3, 2, 3, 3])];
  const expected = conv2d(input, weights, { stride: 2, padding: [0, 1, 1, 1] });
  const layer = new Conv2d(weights, { stride: 2, padding: 'same' });
  weights.data.fill(0);
  const out = Tensor.zeros('float32', [1, 3, 4, 4]);
  assert.ok(layer.run(input, { out }) === out && out.equals(expected));
});

test('bad input is refused, and the module goes on', () => {
  const [input, weights] = [tensor([1, 4, 5, 5]), tensor([4, 4, 3, 3])];
  const refusals = [
    [{ groups: 3 }, /groups/],
    [{ groups: 2 }, /channels/],
    [{ dilation: 3 }, /larger than the padded/],
    [{ stride: 2, algorithm: 'winograd' }, /stride 1/],
    [{ unit: 30 }, /unit/],
    [{ bias: normal(3) }, /bias/],
    [{ padding: -1 }, /padding/],
    [{ activation: 'gelu' }, /activation/],
  ];
  for (const [options, pattern] of refusals)
    assert.throws(() => conv2d(input, weights, options), failure(INVALID, pattern));
  assert.throws(() => conv2d(input, weights, { padding: 50000 }), failure('LIMIT', /wasm memory/));
  const layer = new Conv2d(weights);
  assert.throws(() => layer.run(input, { out: input }), failure(INVALID, /out/));
  assert.ok(convError(layer.run(input), input, weights, {}) < 1e-5);
  layer[Symbol.dispose]();
  layer.dispose();
  assert.throws(() => layer.run(input), failure(INVALID, /disposed/));
});

test('pooling, linear, add and softmax', () => {
  const picture = new Tensor('float32', [-1, -2, -3, -4, -5, -6, -7, -8, -9], [1, 1, 3, 3]);
  const window = { kernel: 3, stride: 2, padding: 1 };
  assertClose(maxPool2d(picture, window).data, [-1, -2, -4, -5]);
  assertClose(avgPool2d(picture, window).data, [-3, -4, -6, -7]);
  assertClose(avgPool2d(picture, { ...window, includePadding: true }).data, [
    -12 / 9,
    -16 / 9,
    -24 / 9,
    -28 / 9,
  ]);
  const wide = tensor([2, 11, 40, 70]);
  assert.ok(
    convError(
      avgPool2d(wide, { kernel: 2 }),
      wide,
      new Tensor('float32', new Float32Array(44).fill(0.25), [11, 1, 2, 2]),
      { groups: 11, stride: [2, 2] },
    ) < 1e-6,
  );
  assert.ok(
    toNchw(maxPool2d(toNhwc(wide), { ...window, layout: 'nhwc' })).equals(maxPool2d(wide, window)),
  );
  const rows = Tensor.from([
    [1, 2],
    [3, -4],
  ]);
  assert.deepEqual(
    linear(
      rows,
      Tensor.from([
        [1, 0],
        [1, 1],
        [0, 2],
      ]),
      { bias: Tensor.from([1, 1, 1]), activation: 'relu' },
    ).toArray(),
    [
      [2, 4, 5],
      [4, 0, 0],
    ],
  );
  assert.deepEqual(add(rows, Tensor.from([4, 3]), { activation: 'relu6' }).toArray(), [
    [5, 5],
    [6, 0],
  ]);
  assert.throws(() => add(rows, normal(3)), failure(INVALID, /shape/));
  assertClose(
    softmax(
      Tensor.from([
        [1000, 0],
        [1000 + Math.log(3), 0],
      ]),
      { axis: 0 },
    ).data,
    [0.25, 0.5, 0.75, 0.5],
    1e-4,
  );
});

test('chain gives the same results, and only what it returns outlives it', () => {
  const [input, weights] = [tensor([1, 4, 9, 9]), tensor([4, 4, 3, 3])];
  let between;
  const network = () => {
    between = conv2d(input, weights, { padding: 1 });
    const changed = add(between, input);
    changed.data[0] = 100;
    return { y: softmax(add(changed, between).reshape([4, -1])) };
  };
  assert.ok(network().y.equals(chain(network).y));
  assert.throws(() => add(between, input), failure(INVALID, /chain/));
});
