// Runs a chain's steps, with each large convolution spread over the threads. Workers only help: a part
// that one fails at is done here.

import type { ConvShape } from '../../engine/layers.js';
import { WindowRun } from '../../engine/layers.js';
import type { Address, Wasm } from '../../engine/wasm.js';
import { breathe } from '../../io/platform.js';
import type { Helper } from '../../threads/pool.js';
import { readyHelpers, startWorkers } from '../../threads/pool.js';
import type { PackedWeights } from '../packed-weights.js';
import type { Line } from './lines.js';
import { bestWay } from './lines.js';
import type { Part, Slab } from './parts.js';
import { gather, partsOf, scatter, sizeOfSlab } from './parts.js';
import type { Order } from './tasks.js';
import { forgetLayer, keepWeights } from './tasks.js';

/** A run of a layer that keeps its weights. Without them, to pack would take longer than to convolve. */
export interface Divisible {
  layer: number;
  shape: ConvShape;
  unit: number;
  weights: Float32Array;
  bias?: Float32Array;
  packed: PackedWeights;
}

export interface Step {
  wasm: Wasm;
  inputs: Address[];
  output: Address;
  run(): void;
  divisible?: Divisible;
}

type Task = Part & { order: Order; weights: Float32Array };

/** By layer, the keys of the weights that each worker holds. */
const held = new WeakMap<Helper, Map<number, Set<string>>>();

export const keyOf = (unit: number, firstOutput: number, { outputs }: ConvShape) =>
  `${unit} ${firstOutput} ${outputs}`;

export function forgetOnWorkers(layer: number): void {
  for (const helper of readyHelpers())
    if (held.get(helper)?.delete(layer))
      void helper.run(forgetLayer.name, { bytes: new Uint8Array(), args: layer });
}

function taskOf({ layer, unit, weights, bias }: Divisible, part: Part): Task {
  const { shape, firstOutput } = part;
  const end = firstOutput + shape.groups * shape.outputs;
  const perOutput = shape.inputs * shape.y.kernel * shape.x.kernel;
  const key = keyOf(unit, firstOutput, shape);
  return {
    ...part,
    order: { layer, key, shape, unit, bias: bias?.slice(firstOutput, end) },
    weights: weights.subarray(firstOutput * perOutput, end * perOutput),
  };
}

/** Returns whether the worker now has them all. */
async function sendWeights(helper: Helper, tasks: Task[]): Promise<boolean> {
  const layers = held.get(helper) ?? new Map<number, Set<string>>();
  held.set(helper, layers);
  for (const { order, weights } of tasks) {
    const keys = layers.get(order.layer) ?? new Set();
    layers.set(order.layer, keys);
    if (keys.has(order.key)) continue;
    const args = { ...order, weights: weights.slice() };
    if (!(await helper.run(keepWeights.name, { bytes: new Uint8Array(), args }))) return false;
    keys.add(order.key);
  }
  return true;
}

/** Good until the next call into wasm. */
const floatsAt = (wasm: Wasm, address: Address) => new Float32Array(wasm.heap.buffer, address);

function runHere({ wasm, inputs: [input], output, divisible }: Step, task: Task): void {
  const { key, shape, unit, bias } = task.order;
  const placeOf = (tensor: Address, slab: Slab) =>
    slab.count === 1 ? tensor + 4 * slab.start : wasm.allocate(4 * sizeOfSlab(slab));
  wasm.scope(() => {
    const [from, to] = [placeOf(input, task.input), placeOf(output, task.output)];
    if (task.input.count > 1) gather(floatsAt(wasm, input), task.input, floatsAt(wasm, from));
    const run = new WindowRun(wasm, shape, unit);
    run.run(from, to, divisible?.packed.addressFor(key, run, task.weights), bias);
    if (task.output.count > 1) scatter(floatsAt(wasm, to), task.output, floatsAt(wasm, output));
  });
}

interface Member {
  helper: Helper;
  line?: Line;
}

async function runInParts(step: Step, [own, ...others]: Task[], members: Member[]): Promise<void> {
  const { wasm, inputs, output } = step;
  const results = others.map((task, i) =>
    members[i].line?.start((values) => gather(floatsAt(wasm, inputs[0]), task.input, values)),
  );
  runHere(step, own);
  for (const { helper } of members) helper.watch();
  for (const [i, task] of others.entries()) {
    const values = await results[i]?.();
    if (values) scatter(values, task.output, floatsAt(wasm, output));
    else runHere(step, task);
  }
}

/** The first runs start the workers, and do not wait for them. */
export async function runSteps(
  steps: Step[],
  threads: number,
  signal?: AbortSignal,
): Promise<void> {
  const way = bestWay();
  const tasksOf = ({ divisible }: Step, count: number) =>
    divisible
      ? partsOf(divisible.shape, divisible.unit, count, way.leastProducts).map((part) =>
          taskOf(divisible, part),
        )
      : [];
  const members: Member[] = readyHelpers()
    .slice(0, threads - 1)
    .map((helper) => ({ helper }));
  if (members.length < threads - 1)
    startWorkers(
      steps.reduce((most, step) => Math.max(most, tasksOf(step, threads).length), 0) - 1,
    );
  const plans = steps.map((step) => tasksOf(step, members.length + 1));
  try {
    await Promise.all(
      members.map(async (member, i) => {
        const tasks = plans.flatMap((plan) => plan[i + 1] ?? []);
        if (tasks.length === 0 || !(await sendWeights(member.helper, tasks))) return;
        member.line = way.open(
          member.helper,
          tasks.map(({ order }) => order),
        );
      }),
    );
    for (const [i, step] of steps.entries()) {
      await breathe(signal);
      if (plans[i].length > 1) await runInParts(step, plans[i], members);
      else step.run();
    }
  } finally {
    for (const { line } of members) line?.close();
  }
}
