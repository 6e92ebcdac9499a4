// From samples to one run's inputs after the other.

import { isDType } from '../../base/dtype.js';
import { invalid, located } from '../../base/errors.js';
import type { JobOptions, Source } from '../../base/options.js';
import { forSideInput } from '../../base/options.js';
import { openFiles } from '../../container/open-files.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { describeInputs } from '../../formats/onnx/inputs.js';
import { asInput, type Input } from '../../io/input.js';
import { closeFiles } from '../../model/model-file.js';
import { readTensor } from '../../model/read-tensor.js';
import { tensorsOf } from '../../model/tensors.js';
import { Tensor } from '../../tensor/tensor.js';
import { type Feeds, fitFeeds } from './feeds.js';
import type { Values } from './runtime.js';

/** A source is an .npz or a safetensors file, with an array for each input. */
export type Samples = Source | Iterable<Feeds> | AsyncIterable<Feeds>;

const names = new WeakMap<Feeds, string>();

/** Notes where a sample comes from, for any message about it. */
export function named(name: string, feeds: Feeds): Feeds {
  if (Object(feeds) === feeds) names.set(feeds, name);
  return feeds;
}

/** macOS writes these beside the real files, on other file systems and into archives. */
export const isFinderFile = (path: string) => /(^|\/)(\._[^/]*|\.DS_Store)$/.test(path);

/** An array of another type than numbers is left out, unless the model takes it. */
async function readArrays(
  source: Source | Input,
  inputs: GraphInput[],
  options: JobOptions,
  place = 'samples',
): Promise<Record<string, Tensor>> {
  const files = await openFiles(source, forSideInput(options)).catch((error) =>
    Promise.reject(located(place, error)),
  );
  try {
    const arrays: [string, Tensor][] = [];
    const tensors = tensorsOf(files);
    const hasNumbers = tensors.some(({ entry }) => isDType(entry.dtype));
    for (const tensor of tensors) {
      const { name, entry } = tensor;
      if (hasNumbers && !isDType(entry.dtype) && !inputs.some((input) => input.name === name))
        continue;
      if (!isDType(entry.dtype))
        throw invalid(
          `"${name}" has the type ${entry.dtype}. Give samples of different lengths one by one: as a folder of .npz files, as a .jsonl, or as an array of feeds`,
        );
      arrays.push([name, await readTensor(tensor)]);
    }
    if (arrays.length === 0)
      throw invalid('the file has no arrays: it must be an .npz, an .npy or a safetensors file');
    return Object.fromEntries(arrays);
  } catch (error) {
    throw located(place, error);
  } finally {
    await closeFiles(files);
  }
}

/** Each file of arrays is one run. */
export async function* runsInFiles(
  files: Iterable<[name: string, file: Source | Input]>,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  for (const [name, file] of files) {
    if (isFinderFile(name)) continue;
    if (/\.(np[yz]|safetensors)$/i.test(name))
      yield named(name, await readArrays(file, inputs, options, name));
    else options.onWarning?.({ code: 'SKIPPED', message: `skipped ${name}: it is not an .npz` });
  }
}

/** The first axis counts runs if the model lacks it, fixes it at a size that divides it, or takes a batch of any size along it. */
function* runsInArrays(arrays: Record<string, Tensor>, inputs: GraphInput[]): Generator<Feeds> {
  const entries = Object.entries(arrays);
  const shapeFor = (name: string) =>
    (
      inputs.find((input) => input.name === name) ??
      (entries.length === 1 ? inputs.find(({ role }) => !role) : undefined)
    )?.shape;
  const batched = entries.filter(
    ([name, { ndim }]) =>
      typeof shapeFor(name)?.[0] === 'string' && ndim === shapeFor(name)?.length,
  );
  // Axes of different names may be lengths, and the arrays one run.
  const isOneBatch =
    new Set(batched.map(([, { shape }]) => shape[0])).size === 1 ||
    new Set(batched.map(([name]) => shapeFor(name)?.[0]).filter((axis) => axis !== '?')).size === 1;
  const splits = entries.map(([name, array]) => {
    const expected = shapeFor(name);
    const isStacked = array.ndim - 1 === expected?.length;
    const [first] = expected ?? [];
    const batch = typeof first === 'number' ? first : 1;
    const isBatched =
      array.ndim === expected?.length &&
      (typeof first === 'number' ? array.shape[0] % batch === 0 : isOneBatch && array.ndim > 1);
    if (isStacked) return { name, array, shape: array.shape.slice(1), runs: array.shape[0] };
    if (isBatched)
      return { name, array, shape: array.shape.with(0, batch), runs: array.shape[0] / batch };
    return { name, array, shape: array.shape, runs: 1 };
  });
  if (splits.some(({ runs }) => runs === 0)) return;
  // A single one goes with every run, as a sampling rate does.
  const counted = splits.filter(({ runs }) => runs > 1);
  if (counted.some(({ runs }) => runs !== counted[0].runs))
    throw invalid(
      `the arrays must have one number of runs, and ${counted.map(({ name, runs }) => `"${name}" has ${runs}`).join(', ')}`,
    );
  for (let run = 0; run < (counted[0]?.runs ?? 1); run++) {
    yield Object.fromEntries(
      splits.map(({ name, array, shape, runs }) => {
        const size = array.size / runs;
        const start = runs > 1 ? run * size : 0;
        return [name, new Tensor(array.dtype, array.data.slice(start, start + size), shape)];
      }),
    );
  }
}

/** Both feeds and a file's bytes may come as an async iterable. Only its first item tells which. */
async function* feedsIn(
  samples: Samples,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  const isAsync = Symbol.asyncIterator in Object(samples) && !(samples instanceof ReadableStream);
  const input = isAsync ? undefined : asInput(samples);
  if (input) return yield* runsInArrays(await readArrays(input, inputs, options), inputs);
  if (!isAsync && !(Symbol.iterator in Object(samples)))
    throw invalid('samples must be an array or other iterable of feeds, or an .npz');
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  for await (const item of samples as AsyncIterable<Feeds | Uint8Array>) {
    if (isAsync && item instanceof Uint8Array) chunks.push(new Uint8Array(item));
    else yield item as Feeds;
  }
  if (chunks.length > 0)
    yield* runsInArrays(await readArrays(new Blob(chunks), inputs, options), inputs);
}

export async function* runsOf(
  samples: Samples,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<{ name: string; values: Values }> {
  const reported = new Set<string>();
  let count = 0;
  for await (const feeds of feedsIn(samples, inputs, options)) {
    const sample = names.get(feeds) ?? `sample ${count}`;
    const { values, unused } = fitFeeds(feeds, inputs, sample);
    count++;
    for (const name of unused.filter((name) => !reported.has(name))) {
      reported.add(name);
      options.onWarning?.({
        code: 'UNUSED_SAMPLE',
        message: `the samples have "${name}", which the model does not take`,
      });
    }
    yield { name: sample, values };
  }
  if (count === 0)
    throw invalid(`the samples are empty. The model takes ${describeInputs(inputs)}`);
}
