// Runs ONNX models. The runtime is loaded when the first one is opened.
import { calibrate, check } from 'tensorpress';
import { type Context, type Model, withoutPacked } from './context';
import { filesOfGraph, graphIn } from './graph';
import { type SampleSet, samplesOf } from './samples';

const loadRuntime = () => import('onnxruntime-web/wasm');

/** As a phrase. */
export async function inputsOf(files: Model): Promise<string> {
  const { path, externalData } = await graphIn(files);
  const home = path.replace(/[^/]*$/, '');
  const { InferenceSession } = await loadRuntime();
  const session = await InferenceSession.create(await files[path].arrayBuffer(), {
    externalData: externalData.map((file) => ({
      path: file.slice(home.length),
      data: files[file],
    })),
    graphOptimizationLevel: 'disabled',
    logSeverityLevel: 3,
  });
  const described = session.inputMetadata.map((input) =>
    input.isTensor ? `${input.name} (${input.type} [${input.shape.join(', ')}])` : input.name,
  );
  await session.release();
  return described.join(', ');
}

export async function calibrateOn(
  { files, samples }: { files: Model; samples: SampleSet },
  context: Context,
): Promise<Blob> {
  const model = filesOfGraph(files, await graphIn(files));
  return new Blob([
    await calibrate(model, {
      runtime: await loadRuntime(),
      samples: await samplesOf(samples),
      ...context,
    }),
  ]);
}

/** `candidate` is our .tpz files, or another plain model. */
export async function checkOn(
  {
    files,
    candidate,
    samples,
    heldOut,
  }: { files: Model; candidate: Model; samples: SampleSet; heldOut: boolean },
  context: Context,
) {
  const graph = await graphIn(files);
  const isOurs = Object.keys(withoutPacked(candidate)).length === 0;
  const other = isOurs
    ? filesOfGraph(candidate, graph, '.tpz')
    : filesOfGraph(candidate, await graphIn(candidate));
  return check(filesOfGraph(files, graph), other, {
    runtime: await loadRuntime(),
    samples: await samplesOf(samples),
    heldOut,
    ...context,
  });
}
