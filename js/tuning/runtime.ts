// The little of onnxruntime that we use. It is the same in the builds for the web and for Node.
import { invalid, messageOf } from '../base/errors.js';
import type { Files } from '../base/options.js';
import { breathe } from '../io/platform.js';
import type { ForeignTensor } from '../tensor/tensor.js';

/** By name. */
export type Values = Record<string, ForeignTensor>;

interface Session {
  run(feeds: Record<string, unknown>): Promise<Values>;
  release(): Promise<void>;
}

interface OnnxRuntime {
  InferenceSession: { create(model: Uint8Array, options: object): Promise<Session> };
  Tensor: new (type: string, data: unknown, dims: readonly number[]) => unknown;
}

export interface RuntimeOptions {
  /** The module of onnxruntime-web or onnxruntime-node. */
  runtime: object;
  signal?: AbortSignal;
}

export type Run = (feeds: Values) => Promise<Values>;

const ONLY_ERRORS = 3;

export function checkRuntime(runtime: unknown): OnnxRuntime {
  if ((runtime as OnnxRuntime | undefined)?.InferenceSession) return runtime as OnnxRuntime;
  throw invalid('runtime must be the module of onnxruntime-web or onnxruntime-node');
}

const failedTo = (action: string) => (cause: unknown) =>
  Promise.reject(invalid(`onnxruntime can't ${action}: ${messageOf(cause)}`));

/** `files` are those of a LoadedModel. */
export async function withSession<T>(
  { '': graph, ...others }: Files<Uint8Array>,
  { runtime, signal }: RuntimeOptions,
  work: (run: Run) => Promise<T>,
): Promise<T> {
  const ort = checkRuntime(runtime);
  const externalData = Object.entries(others).map(([path, data]) => ({ path, data }));
  const session = await ort.InferenceSession.create(graph, {
    externalData,
    logSeverityLevel: ONLY_ERRORS,
  }).catch(failedTo('load the model'));
  try {
    return await work(async (feeds) => {
      await breathe(signal);
      const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
        name,
        new ort.Tensor(type, data, dims),
      ]);
      return session
        .run(Object.fromEntries(tensors))
        .catch(failedTo('run the model on the samples'));
    });
  } finally {
    await session.release();
  }
}
