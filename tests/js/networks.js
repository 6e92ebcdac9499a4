// Small ONNX models that run, and inputs for them.
import { initializer, node, onnxModel } from './onnx-builder.js';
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
