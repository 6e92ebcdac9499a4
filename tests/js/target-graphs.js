// Small graphs with each kind of layer that a target rewrites, and runs for them. Every back end gets these.
import { calibrate, compress, decompress } from 'tensorpress';
import { weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { normal, product } from './support.js';

const floats = (dims, seed = 1) => ({
  type: 'float32',
  data: normal(product(dims), 1, seed),
  dims,
});
const integers = (type, dims, values) => ({
  type,
  data: type === 'int64' ? BigInt64Array.from(values, BigInt) : Int32Array.from(values),
  dims,
});

const layers = (inputs, hidden) => ({
  model: onnxModel({
    shape: ['batch', 'length', inputs],
    nodes: [
      node('MatMul', ['x', 'u'], ['a']),
      node('Relu', ['a'], ['b']),
      node('MatMul', ['b', 'v'], ['y']),
    ],
    initializers: [weight('u', [inputs, hidden], 1), weight('v', [hidden, 64], 2)],
  }),
  runs: [{ x: floats([2, 9, inputs]) }, { x: floats([1, 1, inputs], 2) }],
});

const stacked = (shape, ...dims) => ({
  model: onnxModel({
    shape,
    nodes: [node('MatMul', ['x', 'u'], ['y'])],
    initializers: [weight('u', [4, 40, 48], 1)],
  }),
  runs: dims.map((one, seed) => ({ x: floats(one, seed) })),
});

const tied = (width, opset) => ({
  model: onnxModel({
    shape: ['batch', 'length'],
    inputType: 7,
    opset,
    nodes: [
      node('Gather', ['u', 'x'], ['words']),
      node('Transpose', ['u'], ['scores']),
      node('MatMul', ['words', 'scores'], ['y']),
    ],
    initializers: [weight('u', [100, width], 1)],
  }),
  runs: [
    { x: integers('int64', [2, 3], [0, 99, 5, 5, 41, 7]) },
    { x: integers('int64', [1, 1], [3]) },
  ],
});

function attention(maskDims, mask, attributes = {}) {
  const op = node('Attention', ['x', 'u', 'bias', ...(mask ? ['mask'] : [])], ['y'], {
    num_heads: 4,
    ...attributes,
  });
  const masks = mask && { mask: integers('int32', maskDims, mask) };
  return {
    model: onnxModel({
      shape: ['batch', 'length', 64],
      moreInputs: mask && { mask: [6, maskDims.map((_, axis) => `mask${axis}`)] },
      nodes: [{ ...op, 7: 'com.microsoft' }],
      initializers: [weight('u', [64, 192], 1), initializer('bias', [192], normal(192, 0.3))],
    }),
    runs: [1, 2].map((seed) => ({ x: floats([2, 3, 64], seed), ...masks })),
  };
}

/** In each, the weight `u` must end up as integers. */
export const GRAPHS = {
  'two layers': layers(128, 64),
  'rows that no block divides': layers(72, 60),
  'a stack that gets one input': stacked([1, 'length', 40], [1, 5, 40], [1, 1, 40]),
  'a stack with an input for each matrix': stacked(
    ['batch', 4, 'length', 40],
    [2, 4, 3, 40],
    [1, 4, 1, 40],
  ),
  'a stack that gets a vector': stacked([40], [40], [40]),
  'a tied table': tied(64),
  'a tied table with padded rows, in opset 11': tied(60, 11),
  'attention without a mask': attention(),
  'causal attention': attention([], undefined, { unidirectional: 1 }),
  'attention with lengths': attention([2], [3, 2]),
  'attention with ends and starts': attention([4], [3, 2, 1, 0]),
  'attention with a mask of tokens': attention([2, 3], [1, 0, 1, 1, 1, 0]),
  'attention with a mask of one column': attention([2, 1], [1, 1]),
  'attention with a mask of one value': attention([1, 1], [1]),
};

/** With the largest relative error that each may have. At 6 bits, int4 takes 8-bit codes. */
export const SETTINGS = [
  [{ as: 'int8', bits: 6 }, 0.06],
  [{ as: 'int4', bits: 3.5 }, 0.3],
  [{ as: 'int4', bits: 6 }, 0.06],
  [{ as: 'float16', bits: 6 }, 0.06],
  [{ as: 'int4-float16', bits: 3.5 }, 0.3],
  [{ as: 'int4-float16', bits: 6 }, 0.06],
];

/** The restored model for each of `SETTINGS`. */
export async function resultsFor({ model, runs }, runtime) {
  const statistics = await calibrate(model, { runtime, samples: runs });
  const results = [];
  for (const [options, limit] of SETTINGS) {
    const isHalf = options.as.endsWith('float16');
    const packed = await compress(model, {
      ...options,
      statistics: isHalf ? statistics : undefined,
    });
    const name = `${options.as} at ${options.bits} bits`;
    results.push({ name, options, limit, isHalf, model: await decompress(packed) });
  }
  return results;
}
