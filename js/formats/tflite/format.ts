// TensorFlow Lite, the format of LiteRT and MediaPipe. The numbers are those of its schema.fbs.
import { startsWith } from '../../base/bytes.js';
import { checkTensorCount } from '../../base/limits.js';
import { type SizedSource, sizeOf, sliceOf } from '../../io/reader.js';
import { byteLengthOf } from '../element-types.js';
import { countElements, type Format, type LocatedTensor } from '../format.js';
import { type Role, UseGraph } from '../use-graph.js';
import { FlatFile, type Table } from './flatbuffer.js';

const MODEL = { operatorCodes: 1, subgraphs: 2, buffers: 4 };
const SUBGRAPH = { tensors: 0, outputs: 2, operators: 3 };
const TENSOR = { shape: 0, type: 1, buffer: 2, name: 3, quantization: 4, sparsity: 6 };
const BUFFER = { data: 0, offset: 1, size: 2 };
const OPERATOR = { code: 0, inputs: 1, outputs: 2 };
const OPERATOR_CODE = { oldBuiltin: 0, custom: 1, builtin: 3 };
const QUANTIZATION = { scales: 2 };

const DTYPES =
  'float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 resource variant uint32 uint16 int4 bfloat16'.split(
    ' ',
  );

const OPERATORS: Record<number, string | undefined> = {
  3: 'CONV_2D',
  4: 'DEPTHWISE_CONV_2D',
  6: 'DEQUANTIZE',
  7: 'EMBEDDING_LOOKUP',
  9: 'FULLY_CONNECTED',
  16: 'LSTM',
  22: 'RESHAPE',
  36: 'GATHER',
  39: 'TRANSPOSE',
  44: 'UNIDIRECTIONAL_SEQUENCE_LSTM',
  67: 'TRANSPOSE_CONV',
  126: 'BATCH_MATMUL',
};

function roleOf(op: string, input: number, outputs: string[]): Role {
  if (input === 0 && op === 'DEQUANTIZE') return { outputs, axes: 'kept' };
  if (input === 0 && /^(RESHAPE|TRANSPOSE)$/.test(op)) return { outputs };
  if (input === 1 && /^(DEPTHWISE_CONV_2D|BATCH_MATMUL)$/.test(op)) return { axis: -1 };
  if (
    input === 1 &&
    /^(CONV_2D|EMBEDDING_LOOKUP|FULLY_CONNECTED|TRANSPOSE_CONV|Convolution2DTransposeBias)$/.test(
      op,
    )
  )
    return { axis: 0 };
  const isGates = op.endsWith('LSTM') && input >= 1 && input <= 8;
  return isGates || (input === 0 && op === 'GATHER') ? { axis: 0 } : undefined;
}

async function nameOfOperator(code: Table): Promise<string> {
  const number = Math.max(
    await code.number(OPERATOR_CODE.oldBuiltin, 1),
    await code.number(OPERATOR_CODE.builtin, 4),
  );
  return (await code.text(OPERATOR_CODE.custom)) || (OPERATORS[number] ?? `operator ${number}`);
}

/** A model of over 2 GB keeps its buffers behind the flatbuffer. */
async function spanOf(buffer: Table | undefined): Promise<{ offset: number; length: number }> {
  if (!buffer) return { offset: 0, length: 0 };
  const offset = await buffer.number(BUFFER.offset, 8);
  return offset > 1
    ? { offset, length: await buffer.number(BUFFER.size, 8) }
    : buffer.vector(BUFFER.data);
}

async function locate(
  tensor: Table,
  fallbackName: string,
  span: { offset: number; length: number },
): Promise<LocatedTensor> {
  const name = (await tensor.text(TENSOR.name)) || fallbackName;
  const dtype = DTYPES[await tensor.number(TENSOR.type, 1)];
  const shape = await tensor.integers(TENSOR.shape);
  const isPlain =
    dtype &&
    !tensor.has(TENSOR.sparsity) &&
    shape.every((size) => size >= 0) &&
    byteLengthOf(dtype, countElements(name, shape)) === span.length;
  // Strings and sparse tensors have layouts of their own.
  if (!isPlain)
    return { name, dtype: 'uint8', shape: [span.length], spans: [span], isWeight: false };
  // Integers without a scale stand for nothing but themselves.
  const scales = await (await tensor.table(TENSOR.quantization))?.vector(QUANTIZATION.scales);
  return {
    name,
    dtype,
    shape,
    spans: [span],
    hasChannelsLast: true,
    isSymmetric: dtype === 'int8',
    ...(dtype.includes('int') && !scales?.length && { isWeight: false }),
  };
}

/** One for each buffer, however many tensors share it. */
export async function tfliteTensorsIn(source: SizedSource): Promise<LocatedTensor[]> {
  const model = await new FlatFile(source).table(0);
  const buffers = await model.tables(MODEL.buffers);
  const operators: string[] = [];
  for (const code of await model.tables(MODEL.operatorCodes))
    operators.push(await nameOfOperator(code));
  const found = new Map<string, LocatedTensor>();
  const uses = new UseGraph();
  for (const [graph, subgraph] of (await model.tables(MODEL.subgraphs)).entries()) {
    const values: string[] = [];
    for (const tensor of await subgraph.tables(SUBGRAPH.tensors)) {
      const buffer = await tensor.number(TENSOR.buffer, 4);
      const span = await spanOf(buffers[buffer]);
      const value = span.length > 0 ? `buffer ${buffer}` : `${graph} ${values.length}`;
      values.push(value);
      if (span.length > 0 && !found.has(value)) found.set(value, await locate(tensor, value, span));
      checkTensorCount(found.size);
    }
    for (const output of await subgraph.integers(SUBGRAPH.outputs))
      uses.add(values[output], 'output', undefined);
    for (const operator of await subgraph.tables(SUBGRAPH.operators)) {
      const op = operators[await operator.number(OPERATOR.code, 4)] ?? 'an unknown operator';
      const outputs = (await operator.integers(OPERATOR.outputs)).map((output) => values[output]);
      for (const [i, input] of (await operator.integers(OPERATOR.inputs)).entries())
        uses.add(values[input], `${op}:${i}`, roleOf(op, i, outputs));
    }
  }
  return [...found].map(([value, tensor]) => ({
    ...uses.describe(value, tensor.shape.length),
    ...tensor,
  }));
}

export const isTflite = (head: Uint8Array) => startsWith(head, 'TFL3', 4);

export const tflite: Format = {
  name: 'tflite',
  recognizes: isTflite,
  parse: async (file) => ({ tensors: await tfliteTensorsIn(sliceOf(file, 0, await sizeOf(file))) }),
};
