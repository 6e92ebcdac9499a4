// Small ONNX models that run, and inputs for them.
import { compress, decompress, inspect } from 'tensorpress';
import { initializer, message, node, onnxModel } from './onnx-builder.js';
import { normal, product } from './support.js';

export const weight = (name, shape, seed) =>
  initializer(name, shape, normal(product(shape), 0.1, seed));

export const twoLayers = ({ inputs = 128, hidden = 256, outputs = 128, ...more } = {}) =>
  onnxModel({
    shape: [0, inputs],
    nodes: [
      node('MatMul', ['x', 'first'], ['m']),
      node('Relu', ['m'], ['r']),
      node('MatMul', ['r', 'second'], ['y']),
    ],
    initializers: [weight('first', [inputs, hidden], 1), weight('second', [hidden, outputs], 2)],
    ...more,
  });

/** Runs of different lengths. As with real inputs, their rows lie close to a few directions. */
export function correlatedSamples(count, width = 128, seed = 0) {
  const directions = Array.from({ length: 8 }, (_, i) => normal(width, 1, 50 + i));
  return Array.from({ length: count }, (_, run) => {
    const rows = 8 + (run % 9);
    const amounts = normal(8 * rows, 1, 1000 + seed + run);
    const data = normal(rows * width, 0.2, 5000 + seed + run).map((noise, i) =>
      directions.reduce(
        (total, direction, k) =>
          total + direction[i % width] * amounts[8 * Math.floor(i / width) + k],
        noise,
      ),
    );
    return { x: { type: 'float32', data, dims: [rows, width] } };
  });
}

/** Runs of one row each. */
export const rowSamples = (count, seed = 0, width = 128) =>
  Array.from({ length: count }, (_, i) => ({
    x: { type: 'float32', data: normal(width, 1, 9000 + 1000 * seed + i), dims: [1, width] },
  }));

/** The outputs of each run, from onnxruntime alone. */
export async function runAll(ort, model, samples) {
  const session = await ort.InferenceSession.create(model, { logSeverityLevel: 3 });
  const results = [];
  for (const feeds of samples) {
    const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
      name,
      new ort.Tensor(type, data, dims),
    ]);
    results.push(await session.run(Object.fromEntries(tensors)));
  }
  await session.release();
  return results;
}

/** Of the output `y`, by a naive loop over the places that `counts`. */
export function relativeErrorOf(expected, actual, counts = () => true) {
  let [noise, signal] = [0, 0];
  for (const [run, { y }] of expected.entries()) {
    for (const [i, value] of y.data.entries()) {
      if (!counts(i)) continue;
      noise += (value - actual[run].y.data[i]) ** 2;
      signal += value ** 2;
    }
  }
  return Math.sqrt(noise / signal);
}

export const errorOf = async (ort, model, candidate, samples) =>
  relativeErrorOf(await runAll(ort, model, samples), await runAll(ort, candidate, samples));

export const restoredAs = async (model, as, bits = 6, more = {}) =>
  decompress(await compress(model, { bits, as, ...more }));

export const tensorsIn = async (model) =>
  Object.fromEntries((await inspect(model)).tensors.map((tensor) => [tensor.name, tensor]));

export const holdsOperator = (model, op) =>
  Buffer.from(model).includes(Buffer.from(message({ 4: op })));
