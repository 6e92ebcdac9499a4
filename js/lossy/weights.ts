// Which tensors may be quantized.
import { invalid, unsupported } from '../errors.js';
import { byteLengthOf } from '../formats/element-types.js';
import type { TensorEntry } from '../formats/format.js';
import { sum } from '../io/bytes.js';
import type { ModelFile, Region } from '../model/model-file.js';
import { type ModelTensor, tensorsOf } from '../model/tensors.js';
import { sizeOfShape } from '../tensor/shape.js';

export interface Weight extends ModelTensor {
  count: number;
  /** The same for tensors that may be identical, which must get identical grids. */
  twinKey: string;
  /** Where this tensor or a twin straddles files. */
  breaks: number[];
}

const FEWEST_VALUES = 1024;
const FINGERPRINT_BYTES = 64;
const NOT_A_WEIGHT =
  /(bias|mask|scales?|scale_inv|zeros|mean|var|variance|gamma|beta|inv_freq|_cached|(norm|\bln)\w*[./]weight)$/i;

const isFloat = ({ dtype }: TensorEntry) => /^(b?float16|float32)$/.test(dtype);

function isWeight(entry: TensorEntry, file: ModelFile): boolean {
  const { name, shape, storage } = entry;
  if (!isFloat(entry) || storage?.encoding || storage?.bigEndian) return false;
  if (sizeOfShape(shape) < FEWEST_VALUES || shape.filter((size) => size > 1).length < 2)
    return false;
  // A long filter on one channel, such as a Fourier basis, must resolve quiet bands beside loud ones.
  if (shape.length === 3 && shape[1] === 1 && shape[2] >= 64 && entry.outputAxis === 0)
    return false;
  return entry.isWeight ?? (file.format === 'kaldi' || !NOT_A_WEIGHT.test(name));
}

/** `*` is any text, and `?` any one character. It backtracks only to the last `*`. */
function matchesGlob(glob: string, text: string): boolean {
  let [g, t, star, mark] = [0, 0, -1, 0];
  while (t < text.length) {
    if (glob[g] === '*') [star, mark] = [g++, t];
    else if (glob[g] === '?' || glob[g] === text[t]) [g, t] = [g + 1, t + 1];
    else if (star >= 0) [g, t] = [star + 1, ++mark];
    else return false;
  }
  return /^\**$/.test(glob.slice(g));
}

export function keptBy(
  keep: string[],
  files: ModelFile[],
  tensors = tensorsOf(files),
): Set<ModelTensor> {
  const kept = new Set<ModelTensor>();
  for (const glob of keep) {
    const paths = new Set(files.filter(({ path }) => path && matchesGlob(glob, path)));
    const matched = tensors.filter(
      ({ name, entry, parts }) =>
        matchesGlob(glob, name) ||
        matchesGlob(glob, entry.name) ||
        parts.some(({ file }) => paths.has(file)),
    );
    if (matched.length + paths.size === 0)
      throw invalid(`keep: "${glob}" matches no tensor and no file`);
    for (const tensor of matched) kept.add(tensor);
  }
  return kept;
}

function whyNot(tensors: ModelTensor[]): string {
  if (tensors.length === 0)
    return 'no tensors were found in it: export the model as ONNX or safetensors, or pass all of its files';
  if (tensors.some(({ entry }) => entry.storage?.encoding === 'deflate'))
    return 'its arrays are deflated: save them with numpy.savez, not savez_compressed';
  return 'it has no float32, float16 or bfloat16 weights: start from the float model';
}

/** Regions that share bytes with another. */
function aliasesIn(files: ModelFile[]): Set<Region> {
  const aliases = new Set<Region>();
  for (const { regions } of files) {
    let reaching: Region | undefined;
    for (const region of regions.filter(({ length }) => length > 0)) {
      const end = reaching ? reaching.offset + reaching.length : 0;
      if (reaching && region.offset < end) aliases.add(region).add(reaching);
      if (region.offset + region.length > end) reaching = region;
    }
  }
  return aliases;
}

async function fingerprintOf({ entry, parts }: ModelTensor): Promise<string> {
  const start: number[] = [];
  for (const { file, region } of parts)
    start.push(
      ...(await file.source.read(
        region.offset,
        Math.min(region.length, FINGERPRINT_BYTES - start.length),
      )),
    );
  return `${entry.dtype} ${entry.shape} ${String.fromCharCode(...start)}`;
}

export async function findWeights(files: ModelFile[], keep: string[] = []): Promise<Weight[]> {
  const tensors = tensorsOf(files);
  if (!tensors.some(({ entry }) => isFloat(entry) && !entry.storage?.encoding)) {
    throw unsupported(
      `this model can't be compressed lossily, as ${whyNot(tensors)}; or leave out the budget, to compress it exactly`,
    );
  }
  const [kept, aliases] = [keptBy(keep, files, tensors), aliasesIn(files)];
  const breaks = new Map<string, number[]>();
  const weights: Weight[] = [];
  for (const tensor of tensors) {
    const { entry, parts } = tensor;
    const count = sizeOfShape(entry.shape);
    const whole = sum(parts, ({ region }) => region.length) === byteLengthOf(entry.dtype, count);
    if (
      !whole ||
      kept.has(tensor) ||
      parts.some(({ region }) => aliases.has(region)) ||
      !isWeight(entry, parts[0].file)
    )
      continue;
    const twinKey = await fingerprintOf(tensor);
    const shared = breaks.get(twinKey) ?? [];
    breaks.set(twinKey, shared);
    shared.push(...parts.flatMap(({ region }) => region.start || []));
    weights.push({ ...tensor, count, twinKey, breaks: shared });
  }
  return weights;
}
