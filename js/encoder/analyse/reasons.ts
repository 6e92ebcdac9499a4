// Why a tensor must stay exact. Each reason completes "it stays exact because".
import { sum } from '../../base/bytes.js';
import type { Finding } from '../../engine/encoder.js';
import { byteLengthOf, elementTypeOf } from '../../formats/element-types.js';
import type { TensorEntry } from '../../formats/format.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';

/** A smaller tensor stays exact, and needs no reason. */
export const FEWEST_VALUES = 1024;

export const KEPT = 'it was to be kept';
export const SMALLER_EXACT = 'the budget has room for it';

export const REASONS_BY_FINDING: Partial<Record<Finding, string>> = {
  notFinite: 'it holds NaN or infinity',
  outOfRange: 'its values are too small or too large for a grid',
  sentinels: 'it holds markers far above its other values',
  mask: 'it is a mask',
  computed: 'its values are computed, not trained',
};

const NAMED_AS_NO_WEIGHT =
  /(bias(es)?|mask|scales?|scale_inv|zeros|zero_?points?|absmax|mean|var|variance|gamma|beta|inv_freq|_cached|\bA_log|(norm|\bln)\w*[./]weight)$/i;

// What llama.cpp's quantizer spares: routers, recurrences, positions and other small matrices.
const SPARED_IN_GGUF = new RegExp(
  [
    ...['_norm\\.weight', 'ffn_gate_inp', 'altup', 'laurel', 'per_layer_model_proj'],
    ...['^position_embd', '^token_types', 'ssm_conv1d', 'shortconv\\.conv', 'attn_rel_b'],
    'time_mix_(first|[wva][012]|g[12]|decay_w[12]|lerp_fused)\\.',
    '\\.(position_embd|rel_pos|patch_embd|patch_merger)',
  ].join('|'),
);

export const isFloat = ({ dtype }: TensorEntry) => /^(b?float16|float32)$/.test(dtype);

/** 8-bit codes can be made coarser, where a graph vouches that they are weights. */
export const hasWeightType = (entry: TensorEntry) =>
  isFloat(entry) || (/^u?int8$/.test(entry.dtype) && entry.isWeight === true);

const isInBlocks = ({ dtype, uses = [] }: TensorEntry) =>
  elementTypeOf(dtype)?.element === 'record' ||
  uses.some((use) => /^(MatMulNBits:1|MatMulBnb4:1|GatherBlockQuantized:0)$/.test(use));

/** Regions that share bytes with another. */
export function aliasesIn(files: ModelFile[]): Set<Region> {
  const aliases = new Set<Region>();
  for (const { regions } of files) {
    let furthest: Region | undefined;
    for (const region of regions) {
      if (region.length === 0) continue;
      const end = furthest ? furthest.offset + furthest.length : 0;
      if (furthest && region.offset < end) aliases.add(region).add(furthest);
      if (region.offset + region.length > end) furthest = region;
    }
  }
  return aliases;
}

const layerOf = (name: string) => name.replace(/[^./]*$/, '');

/** The layers whose weight is not float: the floats beside it are its scales and offsets. */
function quantizedLayersIn(tensors: ModelTensor[]): Set<string> {
  const isCodes = ({ entry }: ModelTensor) =>
    /^(u?int|float[468])/.test(entry.dtype) &&
    !/^float64/.test(entry.dtype) &&
    /[./]q?weight(_packed)?$/.test(entry.name);
  return new Set(tensors.filter(isCodes).map(({ entry }) => layerOf(entry.name)));
}

function reasonInStorage(
  { entry, regions }: ModelTensor,
  aliases: Set<Region>,
): string | undefined {
  const { dtype, shape, storage } = entry;
  if (isInBlocks(entry))
    return 'it is quantized in blocks already, and only the float model can be made smaller';
  if (!hasWeightType(entry)) return `its type is ${dtype}`;
  if (storage?.encoding || storage?.bigEndian)
    return `it is stored ${storage.bigEndian ? 'big-endian' : `encoded, as ${storage.encoding}`}`;
  if (sum(regions, ({ region }) => region.length) !== byteLengthOf(dtype, sizeOfShape(shape)))
    return 'some of it lies in a file that was not given';
  if (regions.some(({ region }) => aliases.has(region)))
    return 'it shares bytes with another tensor';
  return undefined;
}

function reasonInUse(
  { entry, regions }: ModelTensor,
  quantizedLayers: Set<string>,
): string | undefined {
  const { name, shape, isWeight, uses, outputAxis } = entry;
  const { format } = regions[0].file;
  if (shape.filter((size) => size > 1).length < 2) return 'it is a vector';
  // Such as a Fourier basis, which must resolve quiet bands beside loud ones.
  if (shape.length === 3 && shape[1] === 1 && shape[2] >= 64 && outputAxis === 0)
    return 'it is a bank of long filters on one channel';
  if (isWeight || format === 'kaldi') return undefined;
  if (isWeight === false && uses)
    return uses.length > 0
      ? `it is not only a weight: it goes to ${uses.join(', ')}`
      : 'the graph does not use it';
  if (format === 'gguf' && (SPARED_IN_GGUF.test(name) || /^blk\..*(?<!weight)$/.test(name)))
    return "llama.cpp's own quantizer spares it";
  if (quantizedLayers.has(layerOf(name))) return 'it belongs to a layer that is quantized already';
  if (isWeight === false || NAMED_AS_NO_WEIGHT.test(name))
    return 'its name is not that of a weight';
  return undefined;
}

/** A matrix of floats that the graph adds or slices, as it does a table of positions. Samples can show that it may be quantized. */
export const mayBeWeightTable = ({ entry }: ModelTensor) =>
  isFloat(entry) &&
  entry.shape.filter((size) => size > 1).length === 2 &&
  entry.isWeight === false &&
  Boolean(
    entry.uses?.length &&
      entry.uses.every((use) => /^(Add|Slice|Gather|Shape|Identity):/.test(use)),
  );

/** The reasons that need no look at the values. What is `released` has none in its use. */
export function reasonsInHeaders(
  files: ModelFile[],
  tensors: ModelTensor[],
  released: ReadonlySet<ModelTensor>,
): Map<ModelTensor, string> {
  const [aliases, quantizedLayers] = [aliasesIn(files), quantizedLayersIn(tensors)];
  const written = new Set(files.map(({ path }) => path));
  const reasons = new Map<ModelTensor, string>();
  for (const tensor of tensors) {
    const guard = tensor.regions
      .flatMap(({ file }) => file.checkedBy ?? [])
      .find((path) => !written.has(path));
    const reason =
      reasonInStorage(tensor, aliases) ??
      (released.has(tensor) ? undefined : reasonInUse(tensor, quantizedLayers)) ??
      (guard && `${guard} holds its file's checksum, and is not written: pass the folder`);
    if (reason) reasons.set(tensor, reason);
  }
  return reasons;
}

/** For a model without any float tensor that could be quantized. */
export function whyNoFloats(tensors: ModelTensor[]): string {
  if (tensors.length === 0)
    return 'no tensors were found in it: export the model as ONNX or safetensors, or pass all of its files';
  if (tensors.some(({ entry }) => entry.storage?.encoding === 'deflate'))
    return 'its arrays are deflated: save them with numpy.savez, not savez_compressed';
  if (tensors.some(({ entry }) => isInBlocks(entry)))
    return 'its weights are quantized in blocks already: start from the float model';
  return 'it has no float32, float16 or bfloat16 weights, nor a graph with 8-bit ones: start from the float model';
}
