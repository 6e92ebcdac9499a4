// What a worker does for layers. It keeps its parts' weights until it is told to forget them.

import { bytesOf } from '../../base/bytes.js';
import type { ConvShape } from '../../engine/layers.js';
import { WindowRun } from '../../engine/layers.js';
import type { Kept } from '../../engine/wasm.js';
import { withWasm } from '../../engine/wasm.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Task } from '../../threads/task.js';
import { PackedWeights } from '../packed-weights.js';
import { inputShapeOf, outputShapeOf } from '../window.js';
import { Mailbox } from './mailbox.js';

/** A part, as a worker knows it. */
export interface Order {
  layer: number;
  /** Of its packed weights. */
  key: string;
  shape: ConvShape;
  unit: number;
  bias?: Float32Array;
}

type LayerTask<Args> = Task<Args, { bytes: Uint8Array }>;

const layers = new Map<number, PackedWeights>();

const withoutResult = <Args>(name: string, work: (args: Args) => void): LayerTask<Args> => ({
  name,
  run(_, args) {
    work(args);
    return { bytes: new Uint8Array() };
  },
});

/** `input` and `output` may overlap. */
function runOrder({ layer, key, shape, unit, bias }: Order, input: Uint8Array, output: Uint8Array) {
  const packed = layers.get(layer)?.keptFor(key) as Kept;
  packed.wasm.scope((wasm) => {
    const bytes = 4 * sizeOfShape(outputShapeOf(shape));
    const from = wasm.put(input.subarray(0, 4 * sizeOfShape(inputShapeOf(shape))));
    const to = wasm.allocate(bytes);
    new WindowRun(wasm, shape, unit).run(from, to, packed.address, bias);
    output.set(wasm.view(to, bytes));
  });
}

export const keepWeights = withoutResult(
  'keep weights',
  ({ layer, key, shape, unit, weights }: Order & { weights: Float32Array }) => {
    const packed = layers.get(layer) ?? new PackedWeights();
    layers.set(layer, packed);
    withWasm((wasm) => packed.addressFor(key, new WindowRun(wasm, shape, unit), weights));
  },
);

export const forgetLayer = withoutResult('forget layer', (layer: number) => {
  layers.get(layer)?.release();
  layers.delete(layer);
});

export const runPart: LayerTask<Order> = {
  name: 'run part',
  run(input, order, output = new Uint8Array()) {
    runOrder(order, input, output);
    return { bytes: output };
  },
};

export const serveMailbox = withoutResult(
  'serve mailbox',
  ({ memory, orders }: { memory: SharedArrayBuffer; orders: Order[] }) => {
    const mailbox = new Mailbox(memory);
    const bytes = bytesOf(mailbox.values);
    for (let part = 1; part <= orders.length && mailbox.waitFor(part); part++) {
      runOrder(orders[part - 1], bytes, bytes);
      mailbox.finish(part);
    }
  },
);

export const LAYER_TASKS = [keepWeights, forgetLayer, runPart, serveMailbox];
