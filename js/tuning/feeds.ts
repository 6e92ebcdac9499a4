// From one sample, as people have it, to what a model takes.
import { type DType, isDType } from '../base/dtype.js';
import { invalid, messageOf, unsupported } from '../base/errors.js';
import type { Graph } from '../formats/onnx/graph.js';
import { DTYPES } from '../formats/onnx/tensor.js';
import type { NestedArray, Scalar } from '../tensor/lists.js';
import { sizeOfShape } from '../tensor/shape.js';
import { type ForeignTensor, Tensor, type TensorLike } from '../tensor/tensor.js';
import type { Values } from './runtime.js';

/** One run's inputs, by name. */
export type Feeds = Record<string, TensorLike | NestedArray | Scalar | string | readonly string[]>;

export interface GraphInput {
  name: string;
  dtype: string;
  /** A size that may vary has a name. Absent where even the rank may. */
  shape?: (number | string)[];
}

export function inputsOfGraph({ inputs = [], initializers = [] }: Graph): GraphInput[] {
  const stored = new Set(initializers.map(({ name }) => name));
  return inputs
    .filter(({ name }) => !stored.has(name))
    .map(({ name = '', type }) => {
      const { dataType = 0, shape } = type?.tensor ?? {};
      const dims = shape && (shape.dims ?? []);
      return {
        name,
        dtype: DTYPES[dataType],
        shape: dims?.map(({ size = 0, name }) => (size > 0 ? size : name || '?')),
      };
    });
}

export const describeInputs = (inputs: GraphInput[]) =>
  inputs
    .map(({ name, dtype, shape }) => `${name} (${dtype}${shape ? ` [${shape.join(', ')}]` : ''})`)
    .join(', ');

const asFeed = ({ dtype, data, shape }: Tensor): ForeignTensor => ({
  type: dtype,
  data,
  dims: shape,
});

function converted(value: Feeds[string], { dtype, shape }: GraphInput): ForeignTensor {
  if (dtype === 'string') {
    if (typeof value === 'object' && 'dims' in value) return value;
    const texts = [value].flat();
    if (texts.some((text) => typeof text !== 'string')) throw invalid('it must be text');
    return { type: dtype, data: texts, dims: shape?.length === 0 ? [] : [texts.length] };
  }
  if (!isDType(dtype)) throw unsupported(`it has the type ${dtype}`);
  const tensor = Tensor.from(value as TensorLike, dtype);
  // Flat values take the one shape that they can have, with a batch of 1.
  const open = shape?.map((size, i) => (typeof size === 'number' ? size : i === 0 ? 1 : -1)) ?? [];
  const isFlat =
    tensor.ndim === 1 && open.length !== 1 && shape && open.indexOf(-1) === open.lastIndexOf(-1);
  return asFeed(isFlat ? tensor.reshape(open) : tensor);
}

function fitted(value: Feeds[string], input: GraphInput): ForeignTensor {
  const { type, data, dims: given } = converted(value, input);
  const { shape = given } = input;
  const dims = given.length === shape.length - 1 ? [1, ...given] : given;
  if (
    dims.length === shape.length &&
    shape.every((size, i) => typeof size !== 'number' || size === dims[i])
  )
    return { type, data, dims };
  throw invalid(`it has the shape [${given.join(', ')}]`);
}

const CACHE = /^(past|use_cache)/;
const BESIDE_TOKENS = /^(\w*attention_mask|token_type_ids|position_ids)$/;

export const canBeFilled = ({ name }: GraphInput) => CACHE.test(name) || BESIDE_TOKENS.test(name);

/** A mask of ones, the first segment, positions from 0, or an empty cache. */
function filled(
  { name, dtype, shape = [] }: GraphInput,
  [batch = 1, length = 1]: readonly number[],
): ForeignTensor {
  if (CACHE.test(name)) {
    const dims = shape.map((size, i) =>
      typeof size === 'number' ? size : /batch/i.test(size) || i === 0 ? batch : 0,
    );
    return asFeed(Tensor.zeros(dtype as DType, dims));
  }
  const valueAt = (i: number) =>
    name === 'position_ids' ? i % length : Number(name.endsWith('mask'));
  const values = Int32Array.from({ length: batch * length }, (_, i) => valueAt(i));
  return asFeed(new Tensor(dtype as DType, values, [batch, length]));
}

/** A lone value needs no name. Returns also the names that the model does not take. */
export function fitFeeds(
  feeds: Feeds,
  inputs: GraphInput[],
  sample: number,
): { values: Values; unused: string[] } {
  const refusal = (problem: string) =>
    invalid(`sample ${sample} ${problem}. The model takes ${describeInputs(inputs)}`);
  if (Object(feeds) !== feeds || Array.isArray(feeds) || ArrayBuffer.isView(feeds))
    throw refusal('must be an object of inputs by name');
  const names = Object.keys(feeds);
  const needed = inputs.filter((input) => !canBeFilled(input));
  const isNameless =
    names.length === 1 && needed.length === 1 && !inputs.some(({ name }) => name === names[0]);
  const given: Feeds = isNameless ? { [needed[0].name]: feeds[names[0]] } : feeds;
  const values: Values = {};
  for (const input of inputs.filter(({ name }) => Object.hasOwn(given, name))) {
    try {
      values[input.name] = fitted(given[input.name], input);
    } catch (error) {
      throw refusal(`does not suit "${input.name}": ${messageOf(error)}`);
    }
    if (sizeOfShape(values[input.name].dims) === 0 && !CACHE.test(input.name))
      throw refusal(`is empty in "${input.name}"`);
  }
  const missing = needed.find(({ name }) => !Object.hasOwn(values, name));
  if (missing) throw refusal(`has no "${missing.name}", only ${names.join(', ') || 'nothing'}`);
  const tokens = (values.input_ids ?? Object.values(values)[0])?.dims ?? [];
  for (const input of inputs) values[input.name] ??= filled(input, tokens);
  return { values, unused: Object.keys(given).filter((name) => !Object.hasOwn(values, name)) };
}
