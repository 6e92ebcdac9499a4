// ONNX's TensorProto.
import { corrupt } from '../../base/errors.js';
import { byteLengthOf } from '../element-types.js';
import { countElements, isCount, type LocatedTensor, type Span } from '../format.js';
import type { Attribute, Graph, Node, OnnxFunction, OnnxModel, OnnxTensor } from './graph.js';
import { edited, type Message, type Range, SCATTERED } from './message.js';

/** By ONNX's number. */
export const DTYPES =
  `undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
  complex64 complex128 bfloat16 float8_e4m3 float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4
  float4_e2m1 float8_e8m0 uint2 int2 float6_e2m3 float6_e3m2`.split(/\s+/);

export const EXTERNAL = 1;

export const dtypeOf = ({ dataType = 0 }: OnnxTensor) =>
  DTYPES[dataType] ?? `onnx_type_${dataType}`;

export const externalEntryOf = ({ externalData, dataLocation }: OnnxTensor, key: string) =>
  dataLocation === EXTERNAL ? externalData?.findLast((entry) => entry.key === key) : undefined;

function externalSpan(tensor: OnnxTensor, name: string, expected: number | undefined): Span {
  const entry = (key: string) => externalEntryOf(tensor, key)?.value;
  const [file, offset] = [entry('location'), Number(entry('offset') ?? 0)];
  // To onnxruntime, a length of 0 is none.
  const length = Number(entry('length') ?? 0) || expected;
  if (!file || !isCount(offset) || !isCount(length))
    throw corrupt(`tensor "${name}" has invalid external data`);
  return { file, offset, length };
}

type ValueField = 'floatData' | 'doubleData' | 'int32Data' | 'int64Data' | 'uint64Data';

/** Where a type's values lie if they are not raw. Any other type has `int32Data`. */
const VALUE_FIELDS: Record<string, ValueField | undefined> = {
  float32: 'floatData',
  complex64: 'floatData',
  float64: 'doubleData',
  complex128: 'doubleData',
  int64: 'int64Data',
  uint32: 'uint64Data',
  uint64: 'uint64Data',
};

/** Undefined for values that are scattered over many fields, which no exporter writes. */
export function locate(tensor: OnnxTensor, name = tensor.name ?? ''): LocatedTensor | undefined {
  const { dims: shape = [], rawData, offset = 0 } = tensor;
  const dtype = dtypeOf(tensor);
  const expected = byteLengthOf(dtype, countElements(name, shape));
  const field = VALUE_FIELDS[dtype] ?? 'int32Data';
  const ranges = rawData ? [rawData as Range] : (tensor[field] ?? [{ offset, length: 0 }]);
  if (ranges.length > 1 || ranges[0] === SCATTERED) return undefined;
  const isExternal = tensor.dataLocation === EXTERNAL;
  const spans = isExternal ? [externalSpan(tensor, name, expected)] : ranges;
  const isVarints = ranges === tensor[field] && field !== 'floatData' && field !== 'doubleData';
  if (isVarints && !isExternal)
    return { name, dtype, shape, spans, storage: { encoding: 'varint' } };
  if (spans[0].length !== (expected ?? spans[0].length))
    throw corrupt(
      `tensor "${name}" has ${spans[0].length} bytes, where its shape needs ${expected}`,
    );
  return { name, dtype, shape, spans };
}

type Change<T> = (item: T) => Promise<T>;

/** `message` with `change` applied to what it holds under `key`. The same object if nothing changed. */
async function within<T extends Message, Item>(
  message: T,
  key: keyof T,
  change: Change<Item>,
): Promise<T> {
  const held = message[key] as Item | Item[] | undefined;
  const before = held === undefined ? [] : Array.isArray(held) ? held : [held];
  const after: Item[] = [];
  for (const item of before) after.push(await change(item));
  if (after.every((item, i) => item === before[i])) return message;
  return edited(message, { [key]: Array.isArray(held) ? after : after[0] } as Partial<T>);
}

/** Applies `change` to every initializer and constant, in subgraphs and functions too. */
export async function mapTensors(model: OnnxModel, change: Change<OnnxTensor>): Promise<OnnxModel> {
  const inAttribute: Change<Attribute> = async (attribute) =>
    within(
      await within(await within(attribute, 'tensor', change), 'graph', inGraph),
      'graphs',
      inGraph,
    );
  const inNodes = <T extends Message & { nodes?: Node[] }>(holder: T) =>
    within(holder, 'nodes', (node: Node) => within(node, 'attributes', inAttribute));
  const inGraph: Change<Graph> = async (graph) =>
    within(await inNodes(graph), 'initializers', change);
  return within(await within(model, 'graph', inGraph), 'functions', inNodes<OnnxFunction>);
}
