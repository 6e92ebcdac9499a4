// TF.js's model.json. Each group of its manifest lists weights that lie end to end across shards.

import { countLeading, textOf, viewOf } from '../base/bytes.js';
import { corrupt, truncated } from '../base/errors.js';
import { type Placed, readAcross } from '../io/reader.js';
import { byteLengthOf } from './element-types.js';
import {
  countElements,
  type Format,
  type LocatedTensor,
  type Span,
  type TensorEntry,
} from './format.js';
import { isObject, type JsonObject, objectsIn, readJsonFile } from './json.js';
import { type Role, UseGraph } from './use-graph.js';

interface Shard extends Placed {
  file: string;
}

function roleOf({ op, name, attr }: JsonObject, input: number): Role {
  const is = (pattern: RegExp) => pattern.test(String(op));
  if (input === 0 && is(/^(Identity|Cast|Reshape|Transpose|Squeeze|ExpandDims|Enter)$/))
    return { outputs: [String(name)] };
  if (input === 0) return is(/Gather/) ? { axis: 0 } : undefined;
  if (input > 1 || !is(/Conv[23]D|DepthwiseConv|MatMul|Einsum/)) return undefined;
  const transposed = isObject(attr) && isObject(attr.transpose_b) && attr.transpose_b.b === true;
  return { axis: transposed ? 0 : is(/Depthwise/) ? -2 : -1 };
}

/** A graph model says how each tensor is used. In a layers model, Keras's names say it. */
function usesIn(topology: unknown): (name: string, rank: number) => Partial<TensorEntry> {
  const nodes = objectsIn(isObject(topology) && topology.node);
  if (nodes.length === 0) {
    return (name, rank) => ({
      isWeight: /(kernel|embeddings|filters?|weights)(_\d+)?(:\d+)?$/.test(name),
      outputAxis: /embeddings[^/]*$/.test(name)
        ? 0
        : Math.max(0, rank - (/depthwise/.test(name) ? 2 : 1)),
    });
  }
  const graph = new UseGraph();
  for (const node of nodes) {
    const inputs = (Array.isArray(node.input) ? node.input : []).map(String);
    for (const [i, input] of inputs.entries())
      graph.add(input.replace(/:\d+$/, ''), `${node.op}:${i}`, roleOf(node, i));
  }
  return (name, rank) => graph.describe(name, rank);
}

function entryOf({ name, dtype, shape, quantization }: JsonObject): TensorEntry {
  if (typeof name !== 'string' || typeof dtype !== 'string')
    throw corrupt('a weight has no name or no dtype');
  const entry = { name, dtype, shape: shape as number[] };
  if (!isObject(quantization)) return entry;
  const { dtype: stored, scale, min } = quantization;
  if (stored === 'float16') return { ...entry, dtype: stored };
  if (
    (stored !== 'uint8' && stored !== 'uint16') ||
    typeof scale !== 'number' ||
    typeof min !== 'number'
  ) {
    throw corrupt(`tensor "${name}" has an invalid quantization`);
  }
  return { ...entry, dtype: stored, storage: { quantized: { dtype, scale, min } } };
}

/** Each string has its length in front. */
async function lengthOfStrings(shards: Shard[], start: number, count: number): Promise<number> {
  let end = start;
  for (let i = 0; i < count; i++) {
    const bytes = await readAcross(shards, end, 4);
    if (bytes.length < 4) throw truncated('the shards end within a tensor of strings');
    end += 4 + viewOf(bytes).getUint32(0, true);
  }
  return end - start;
}

/** What the shards lack is put past the end of the last, where the caller will find it missing. */
function spansOf(shards: Shard[], start: number, length: number): Span[] {
  const spans: Span[] = [];
  const last = shards.length - 1;
  let i = Math.min(
    last,
    countLeading(shards, ({ position, size }) => position + size <= start),
  );
  for (let at = start; spans.length === 0 || at < start + length; i++) {
    const { file, position, size } = shards[i];
    const end = i === last ? start + length : Math.min(start + length, position + size);
    spans.push({ file, offset: at - position, length: end - at });
    at = end;
  }
  return spans;
}

const MODEL_START =
  /^\s*\{(.*[,\s])?"(modelTopology"\s*:|weightsManifest"\s*:|format"\s*:\s*"(layers|graph)-model")/s;
const MANIFEST_START = /^\s*\[\s*\{\s*"(paths|weights)"\s*:\s*\[/;

export const tfjs: Format = {
  name: 'tfjs',
  usualName: /(^model|weights_manifest)\.json$/i,

  recognizes: (head) => MODEL_START.test(textOf(head)) || MANIFEST_START.test(textOf(head)),

  async parse(file, open) {
    const json = await readJsonFile(file, 'model.json');
    // Before model.json, the manifest was a file of its own.
    const isManifest =
      Array.isArray(json) &&
      json.every((group) => Array.isArray(group?.paths) && Array.isArray(group.weights));
    const { weightsManifest = isManifest ? json : undefined, modelTopology } = isObject(json)
      ? json
      : {};
    if (weightsManifest === undefined) return undefined;
    if (!Array.isArray(weightsManifest)) throw corrupt('weightsManifest is not a list');
    const usesOf = usesIn(modelTopology);
    const groups = objectsIn(weightsManifest).map(({ paths, weights }) => ({
      paths: Array.isArray(paths) ? paths.map(String) : [],
      weights: objectsIn(weights),
    }));
    const tensors: LocatedTensor[] = [];
    for (const { paths, weights } of groups) {
      const shards: Shard[] = [];
      let position = 0;
      for (const path of paths) {
        const source = await open(path);
        if (!source) return { tensors: [], shards: groups.flatMap((group) => group.paths) };
        shards.push({ file: path, source, position, size: source.size ?? 0 });
        position += source.size ?? 0;
      }
      if (shards.length === 0 && weights.length > 0)
        throw corrupt('a group of weights has no paths');
      let start = 0;
      for (const entry of weights.map(entryOf)) {
        const count = countElements(entry.name, entry.shape);
        const length =
          entry.dtype === 'string'
            ? await lengthOfStrings(shards, start, count)
            : byteLengthOf(entry.dtype, count);
        if (length === undefined)
          throw corrupt(`tensor "${entry.name}" has the unknown dtype ${entry.dtype}`);
        tensors.push({
          ...entry,
          ...usesOf(entry.name, entry.shape.length),
          spans: spansOf(shards, start, length),
        });
        start += length;
      }
    }
    return { tensors };
  },
};
