import { sum } from '../base/bytes.js';
import { isDType } from '../base/dtype.js';
import { invalid, messageOf } from '../base/errors.js';
import type { Files, Source } from '../base/options.js';
import { differenceOf } from '../engine/values.js';
import { folderOf } from '../model/paths.js';
import { shapeText } from '../tensor/shape.js';
import { type ForeignTensor, Tensor } from '../tensor/tensor.js';
import { inspect } from './inspect.js';
import { openModel } from './open-model.js';

interface Session {
  inputMetadata: readonly { name: string; type?: string; shape?: readonly (number | string)[] }[];
  run(feeds: Record<string, unknown>): Promise<Record<string, ForeignTensor>>;
  release(): Promise<void>;
}

interface OnnxRuntime {
  InferenceSession: { create(model: Uint8Array, options: object): Promise<Session> };
  Tensor: new (type: string, data: unknown, dims: readonly number[]) => unknown;
}

type Model = Uint8Array | Files<Uint8Array>;

async function graphPathOf(files: Files<Uint8Array>): Promise<string> {
  const paths: string[] = [];
  for (const [path, bytes] of Object.entries(files)) {
    const named =
      /\.onnx$/i.test(path) || (await inspect(bytes).catch(() => undefined))?.format === 'onnx';
    if (named) paths.push(path);
  }
  if (paths.length !== 1)
    throw invalid(`calibration needs exactly one ONNX graph, and there are ${paths.length}`);
  return paths[0];
}

/** An array holds one run's input, or several along a first axis that the model lacks or fixes at 1. */
function runsOf(array: Tensor, expected: readonly (number | string)[] | undefined): Tensor[] {
  const stacked = array.ndim === (expected?.length ?? array.ndim) + 1;
  if (!stacked && expected?.[0] !== 1) return [array];
  const size = array.size / array.shape[0];
  const shape = stacked ? array.shape.slice(1) : array.shape.with(0, 1);
  return Array.from(
    { length: array.shape[0] },
    (_, i) => new Tensor(array.dtype, array.data.slice(i * size, (i + 1) * size), shape),
  );
}

async function feedsOf(
  ort: OnnxRuntime,
  { inputMetadata: inputs }: Session,
  samples: Source,
): Promise<Record<string, unknown>[]> {
  const arrays = await openModel(samples);
  const runs = new Map<string, Tensor[]>();
  try {
    for (const { name, type = '', shape } of inputs) {
      const key = inputs.length === 1 && arrays.names.length === 1 ? arrays.names[0] : name;
      if (!arrays.names.includes(key))
        throw invalid(
          `the samples have no array for the input "${name}", only ${arrays.names.join(', ') || 'none'}`,
        );
      const array = await arrays.get(key);
      if (array.size === 0)
        throw invalid(`the samples for "${name}" are empty: ${shapeText(array.shape)}`);
      runs.set(name, runsOf(isDType(type) ? Tensor.from(array, type) : array, shape));
    }
  } finally {
    await arrays.close();
  }
  const length = Math.max(...[...runs.values()].map((list) => list.length));
  const feed = ({ dtype, data, shape }: Tensor) => new ort.Tensor(dtype, data, shape);
  return Array.from({ length }, (_, i) =>
    Object.fromEntries([...runs].map(([name, list]) => [name, feed(list[i % list.length])])),
  );
}

/**
 * An `evaluate` for `tune`: the relative error of a model's outputs from the original's, on the
 * arrays of `samples`, an .npz. `runtime` is the module of onnxruntime-web or onnxruntime-node.
 */
export async function onnxEvaluator(
  runtime: object,
  original: Model,
  samples: Source,
): Promise<(model: Model) => Promise<number>> {
  const ort = runtime as OnnxRuntime;
  if (!ort?.InferenceSession)
    throw invalid('runtime must be the module of onnxruntime-web or onnxruntime-node');
  if (Object(original) !== original) throw invalid('the model must be bytes, or an object of them');
  const graphPath = ArrayBuffer.isView(original) ? '' : await graphPathOf(original);
  let feeds: Record<string, unknown>[] | undefined;

  async function outputsOf(model: Model): Promise<Tensor[]> {
    const { [graphPath]: graph, ...others } = ArrayBuffer.isView(model) ? { '': model } : model;
    const externalData = Object.entries(others).map(([path, data]) => ({
      path: path.slice(folderOf(graphPath).length),
      data,
    }));
    const failed = (cause: unknown) =>
      Promise.reject(
        invalid(`onnxruntime can't run the model on the samples: ${messageOf(cause)}`),
      );
    const session = await ort.InferenceSession.create(graph, {
      externalData,
      logSeverityLevel: 3,
    }).catch(failed);
    try {
      feeds ??= await feedsOf(ort, session, samples);
      const outputs: Tensor[] = [];
      for (const feed of feeds)
        outputs.push(
          ...Object.values(await session.run(feed).catch(failed)).map((output) =>
            Tensor.from(output),
          ),
        );
      const floats = outputs.filter(({ dtype }) => dtype.includes('float'));
      return floats.length > 0 ? floats : outputs;
    } finally {
      await session.release();
    }
  }

  const expected = await outputsOf(original);
  return async (model) => {
    const outputs = await outputsOf(model);
    if (outputs.some(({ size }, i) => size !== expected[i].size)) return Infinity;
    const differences = outputs.map((output, i) => differenceOf(expected[i], output));
    const noise = sum(differences, (difference) => difference.noise);
    return noise && Math.sqrt(noise / sum(differences, ({ signal }) => signal));
  };
}
