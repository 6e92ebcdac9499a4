// How long a model's runs take, and where that time goes.
import { sum } from '../../base/bytes.js';
import type { JobOptions } from '../../base/options.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { Tensor } from '../../tensor/tensor.js';
import type { Feeds } from './feeds.js';
import type { Values } from './runtime.js';
import { runsOf, type Samples } from './samples.js';

// For an axis that may have any size, other than the batch. Most strides of a picture model divide it.
const MADE_UP_SIZE = 64;

/** Ones for integers, and a wave for floats. */
export function madeUpFeeds(inputs: GraphInput[]): Feeds {
  const feedOf = ({ name, dtype, shape = [] }: GraphInput) => {
    const sizes = shape.map((size, axis) =>
      typeof size === 'number' ? size : axis === 0 ? 1 : MADE_UP_SIZE,
    );
    const values = new Float32Array(sizeOfShape(sizes)).map((_, i) =>
      dtype.includes('float') ? Math.sin(i) : 1,
    );
    return [name, new Tensor('float32', values, sizes)];
  };
  return Object.fromEntries(inputs.filter(({ role }) => !role).map(feedOf));
}

interface TimedSession<Outputs> {
  run(feeds: Values): Promise<Outputs>;
  startProfiling?(): void;
  endProfiling?(): { operator: string; calls: number; milliseconds: number }[];
}

/** `runMs` is the median. The first run also compiles, so it counts for that only if it is the only one. */
export async function timeRuns<Outputs>(
  session: TimedSession<Outputs>,
  samples: Samples,
  inputs: GraphInput[],
  { enoughMs = Infinity, ...options }: JobOptions & { enoughMs?: number },
) {
  const times: number[] = [];
  let lastOutputs: Outputs | undefined;
  for await (const { values } of runsOf(samples, inputs, options)) {
    if (times.length < 2) session.startProfiling?.();
    const start = performance.now();
    lastOutputs = await session.run(values);
    times.push(performance.now() - start);
    options.onProgress?.({ done: times.length });
    if (sum(times.slice(1), (time) => time) > enoughMs) break;
  }
  const later = times.length > 1 ? times.slice(1) : times;
  return {
    runs: times.length,
    firstRunMs: times[0],
    runMs: later.toSorted((a, b) => a - b)[later.length >> 1],
    lastOutputs,
    operators: (session.endProfiling?.() ?? []).map(({ operator, calls, milliseconds }) => ({
      operator,
      calls: calls / later.length,
      milliseconds: milliseconds / later.length,
    })),
  };
}
