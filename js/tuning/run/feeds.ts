// From one sample, as people have it, to what a model takes.

import { type DType, isDType } from '../../base/dtype.js';
import { invalid, messageOf, unsupported } from '../../base/errors.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { describeInputs } from '../../formats/onnx/inputs.js';
import type { NestedArray, Scalar } from '../../tensor/lists.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { type ForeignTensor, Tensor, type TensorLike } from '../../tensor/tensor.js';
import type { Values } from './runtime.js';

/** One run's inputs, by name. */
export type Feeds = Record<string, TensorLike | NestedArray | Scalar | string | readonly string[]>;

const asFeed = ({ dtype, data, shape }: Tensor): ForeignTensor => ({
  type: dtype,
  data,
  dims: shape,
});

/** A cast would cut fractions off, and wrap what is too large. */
function checkWhole(value: Feeds[string], tensor: Tensor): void {
  const given = Tensor.from(value as TensorLike, 'float64').data as Float64Array;
  const taken = tensor.cast('float64').data;
  const wrong = given.find((number, i) => number !== taken[i]);
  if (wrong !== undefined) throw invalid(`it holds ${wrong}, which is no ${tensor.dtype}`);
}

function converted(value: Feeds[string], { dtype, shape }: GraphInput): ForeignTensor {
  if (dtype === 'string') {
    if (typeof value === 'object' && 'dims' in value) return value;
    const texts = [value].flat();
    if (texts.some((text) => typeof text !== 'string')) throw invalid('it must be text');
    return { type: dtype, data: texts, dims: shape?.length === 0 ? [] : [texts.length] };
  }
  if (!isDType(dtype)) throw unsupported(`it has the type ${dtype}`);
  const tensor = Tensor.from(value as TensorLike, dtype);
  if (dtype.includes('int') && (value as ForeignTensor).type !== dtype) checkWhole(value, tensor);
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

const NAMED_AS_LENGTH = /seq|len|past|time/i;

function emptyCache({ name, dtype, shape = [] }: GraphInput, batch: number): ForeignTensor {
  const open = shape.filter((size, i) => typeof size === 'string' && i > 0 && !/batch/i.test(size));
  const dims = shape.map((size, i) => {
    if (typeof size === 'number') return size;
    if (i === 0 || /batch/i.test(size)) return batch;
    if (open.length === 1 || NAMED_AS_LENGTH.test(size)) return 0;
    throw invalid(
      `the graph does not tell the size "${size}" of its cache "${name}": give that input in the samples`,
    );
  });
  return asFeed(Tensor.zeros(dtype as DType, dims));
}

/** An empty cache, a mask of ones, the first segment, or positions from 0. */
function filled(input: GraphInput, [batch = 1, length = 1]: readonly number[]): ForeignTensor {
  const { name, dtype, role, shape = [] } = input;
  if (role === 'cache') return emptyCache(input, batch);
  if (role === 'switch')
    return asFeed(
      Tensor.zeros(
        'bool',
        shape.map(() => 1),
      ),
    );
  const valueAt = (i: number) =>
    name === 'position_ids' ? i % length : Number(name.endsWith('mask'));
  const values = Int32Array.from({ length: batch * length }, (_, i) => valueAt(i));
  return asFeed(new Tensor(dtype as DType, values, [batch, length]));
}

/** A lone value needs no name. Returns also the names that the model does not take. */
export function fitFeeds(
  feeds: Feeds,
  inputs: GraphInput[],
  sample: string,
): { values: Values; unused: string[] } {
  const refusal = (problem: string) =>
    invalid(`${sample} ${problem}. The model takes ${describeInputs(inputs)}`);
  if (Object(feeds) !== feeds || Array.isArray(feeds) || ArrayBuffer.isView(feeds))
    throw refusal('must be an object of inputs by name');
  const names = Object.keys(feeds);
  const needed = inputs.filter(({ role }) => !role);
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
    if (sizeOfShape(values[input.name].dims) === 0 && input.role !== 'cache')
      throw refusal(`is empty in "${input.name}"`);
  }
  const missing = needed.find(({ name }) => !Object.hasOwn(values, name));
  if (!missing && Object.keys(values).length === 0 && inputs.length > 0)
    throw refusal(`has none of the inputs, only ${names.join(', ') || 'nothing'}`);
  if (missing) throw refusal(`has no "${missing.name}", only ${names.join(', ') || 'nothing'}`);
  const tokens = (values.input_ids ?? Object.values(values)[0])?.dims ?? [];
  for (const input of inputs) values[input.name] ??= filled(input, tokens);
  return { values, unused: Object.keys(given).filter((name) => !Object.hasOwn(values, name)) };
}

/** The original's feeds, for a graph that may take other types, or more or fewer inputs. */
export function suitedFeeds(feeds: Values, inputs: GraphInput[], sample: string): Values {
  const isSuited =
    Object.keys(feeds).length === inputs.length &&
    inputs.every(({ name, dtype }) => feeds[name]?.type === dtype);
  return isSuited ? feeds : fitFeeds(feeds, inputs, sample).values;
}
