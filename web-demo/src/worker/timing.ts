// How soon a graph answers on this machine, and how fast it runs.
import { decompress } from 'tensorpress';
import { madeUpFeeds, pathAs, timeRuns, VARIANTS } from 'tensorpress/page';
import type { InferenceSession, Tensor, TensorLike } from 'tensorpress/run';
import { bytesIn, type Context, type Model } from './context';
import type { Graph } from './graph';
import { loadRuntime, type RuntimeName } from './runtime';
import { type Evidence, samplesOf } from './samples';

// A page's clock is coarse, so a small model needs many runs.
const [MADE_UP_RUNS, ENOUGH_MS] = [200, 150];

export interface Timing {
  /** Each file of `graph` is among them, plain or as a .tpz. */
  files: Model;
  graph: Graph;
  runtime: RuntimeName;
  /** Without it, the inputs are made up. */
  evidence?: Evidence;
}

/** What both runtimes have. */
interface Runtime {
  InferenceSession: { create(model: Uint8Array, options: object): Promise<InferenceSession> };
  Tensor: typeof Tensor;
}

async function measure({ files, graph, runtime, evidence }: Timing, context: Context) {
  const { InferenceSession, Tensor } = (await loadRuntime(runtime)) as unknown as Runtime;
  const samples = evidence
    ? await samplesOf(evidence, context)
    : Array(MADE_UP_RUNS).fill(madeUpFeeds(graph.inputs));
  const bytesAt = (path: string) => {
    // A task names its graphs after their dtype.
    const packed = [path, ...VARIANTS.map((dtype) => pathAs(path, dtype))]
      .map((name) => files[`${name}.tpz`])
      .find(Boolean);
    if (!packed) return bytesIn(files[path]);
    return runtime === 'tensorpress/run' ? bytesIn(packed) : decompress(packed);
  };
  const start = performance.now();
  const session = await InferenceSession.create(await bytesAt(graph.path), {
    logSeverityLevel: 3,
    externalData: await Promise.all(
      graph.externalData.map(async ({ name, path }) => ({ path: name, data: await bytesAt(path) })),
    ),
  });
  const startMs = performance.now() - start;
  const timed = {
    run(feeds: Record<string, TensorLike>) {
      const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
        name,
        new Tensor(type as 'float32', data as Float32Array, dims),
      ]);
      return session.run(Object.fromEntries(tensors));
    },
    ...(runtime === 'tensorpress/run' && {
      startProfiling: () => session.startProfiling(),
      endProfiling: () => session.endProfiling(),
    }),
  };
  const { firstRunMs, runMs, operators } = await timeRuns(timed, samples, graph.inputs, {
    ...context,
    enoughMs: ENOUGH_MS,
  });
  return { firstAnswerMs: startMs + firstRunMs, runMs, operators };
}

/** Inputs that don't suit the model are no fault of the page, so that `failure` is a result too. */
export const timeModel = (
  timing: Timing,
  context: Context,
): Promise<{ times?: Awaited<ReturnType<typeof measure>>; failure?: string }> =>
  measure(timing, context).then(
    (times) => ({ times }),
    (error) =>
      error.code === 'IO' ? Promise.reject(error) : { failure: String(error.message ?? error) },
  );
