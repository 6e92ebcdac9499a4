import { RUNTIME_BYTES } from '#sizes';
import { KIB } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import { forSideInput, type JobOptions } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import { startRuntime } from '../engine/runtime.js';
import { listOperators, SessionEngine } from '../engine/session.js';
import { type ByteSource, sizeOf } from '../io/reader.js';
import type { ModelInput } from '../model/inputs.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { OnnxFiles } from '../model/onnx-files.js';

const READ_AT_ONCE = 64 * KIB;

async function refusalOf(source: ByteSource): Promise<string | undefined> {
  const engine = new SessionEngine(await startRuntime());
  const size = await sizeOf(source);
  try {
    engine.begin(size, false);
    for (let at = 0; at < size; at += READ_AT_ONCE + engine.skip())
      engine.read(await source.read(at, READ_AT_ONCE));
    engine.end();
    engine.check();
    return undefined;
  } catch (error) {
    if (error instanceof TensorpressError && error.code !== 'IO') return error.message;
    throw error;
  }
}

export const supportedOperators = async () => listOperators(await startRuntime());

export interface Runnability {
  runs: boolean;
  /** What `InferenceSession.create` would say. */
  reason?: string;
}

async function runnabilityOfFiles(files: readonly ModelFile[]): Promise<Runnability | undefined> {
  const { graphs } = new OnnxFiles(files);
  for (const { path, source } of graphs) {
    const reason = await refusalOf(source);
    if (reason) return { runs: false, reason: graphs.length > 1 ? `${path}: ${reason}` : reason };
  }
  return graphs.length > 0 ? { runs: true } : undefined;
}

/** Whether the runtime can run all of a model's ONNX graphs. It passes over the weights. Undefined without a graph. */
export async function runnabilityOf(
  model: ModelInput,
  options: JobOptions,
): Promise<Runnability | undefined> {
  const files = await openFiles(model, { ...forSideInput(options), mayLackFiles: true });
  return runnabilityOfFiles(files).finally(() => closeFiles(files));
}

/** What a page downloads for the runtime and the decoder, gzipped. */
export const runtimeBytes: number = RUNTIME_BYTES;
