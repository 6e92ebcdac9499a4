// The little of a runtime that we use. It is the same in ours and in both builds of onnxruntime.
import { invalid, messageOf, TensorpressError } from '../../base/errors.js';
import type { Files } from '../../base/options.js';
import { breathe } from '../../io/platform.js';
import { InferenceSession } from '../../run/session.js';
import { Tensor } from '../../run/tensor.js';
import type { ForeignTensor } from '../../tensor/tensor.js';

import { usualThreads } from '../../threads/run-in-order.js';

/** By name. */
export type Values = Record<string, ForeignTensor>;

/** As onnxruntime's `InferenceSession`. */
export interface Session {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  /** Older runtimes have none. */
  readonly inputMetadata?: readonly { name: string; shape?: readonly (number | string)[] }[];
  /** `fetches` are the outputs that are wanted. Default: all. */
  run(feeds: Values, fetches?: readonly string[]): Promise<Values>;
  release(): Promise<void>;
}

interface OnnxRuntime {
  InferenceSession: {
    create(model: Uint8Array, options: object): Promise<Session & { outputMetadata?: unknown }>;
  };
  Tensor: new (type: string, data: unknown, dims: readonly number[]) => ForeignTensor;
}

export interface RuntimeOptions {
  /** The module of onnxruntime-web or onnxruntime-node. Default: our own runtime. */
  runtime?: object;
  signal?: AbortSignal;
}

const ONLY_ERRORS = 3;

export function checkRuntime(runtime: unknown = { InferenceSession, Tensor }): OnnxRuntime {
  if ((runtime as OnnxRuntime | undefined)?.InferenceSession) return runtime as OnnxRuntime;
  throw invalid(
    'runtime must be the module of onnxruntime-web, onnxruntime-node or tensorpress/run',
  );
}

const failedTo = (action: string) => (cause: unknown) =>
  Promise.reject(
    cause instanceof TensorpressError
      ? cause
      : invalid(`onnxruntime can't ${action}: ${messageOf(cause)}`),
  );

/** `files` are those of a LoadedGraph. Its `run` takes plain tensors too. */
export async function openSession(
  { '': graph, ...others }: Files<Uint8Array>,
  { runtime, signal }: RuntimeOptions,
): Promise<Session> {
  const ort = checkRuntime(runtime);
  const externalData = Object.entries(others).map(([path, data]) => ({ path, data }));
  const session = await ort.InferenceSession.create(graph, {
    externalData,
    ...(runtime === undefined && { intraOpNumThreads: usualThreads(), signal }),
    logSeverityLevel: ONLY_ERRORS,
    // Between runs, its threads would otherwise keep the cores from our own work.
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  }).catch(failedTo('load the model'));
  const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
  async function run(feeds: Values, fetches = outputNames): Promise<Values> {
    await breathe(signal);
    const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
      name,
      new ort.Tensor(type, data, dims),
    ]);
    return session.run(Object.fromEntries(tensors), fetches).catch(failedTo('run the model'));
  }
  return Object.assign(
    { inputNames, outputNames, inputMetadata, run, release: () => session.release() },
    { outputMetadata },
  );
}
