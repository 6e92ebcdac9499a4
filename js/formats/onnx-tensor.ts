// ONNX's TensorProto.
import { corrupt } from '../errors.js';
import type { Cursor } from '../io/cursor.js';
import { MAX_RANK } from '../limits.js';
import { byteLengthOf } from './element-types.js';
import { countElements, isCount, type LocatedTensor, type Span } from './format.js';
import { eachField, readIntegers, readString } from './protobuf.js';

const DTYPES =
  `undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
  complex64 complex128 bfloat16 float8_e4m3 float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4
  float4_e2m1 float8_e8m0 uint2 int2`.split(/\s+/);

const FIELD = { dims: 1, dataType: 2, name: 8, rawData: 9, externalData: 13, dataLocation: 14 };
const FIXED_WIDTH_DATA = [4, FIELD.rawData, 10];
const VARINT_DATA = [5, 7, 11];

function externalSpan(
  name: string,
  entries: Map<string, string>,
  expected: number | undefined,
): Span {
  const [file, offset, length] = [
    entries.get('location'),
    Number(entries.get('offset') ?? 0),
    Number(entries.get('length') ?? expected),
  ];
  if (!file || !isCount(offset) || !isCount(length))
    throw corrupt(`tensor "${name}" has invalid external data`);
  return { file, offset, length };
}

/** Undefined for values that are scattered over many fields, which no exporter writes. */
export async function readTensorProto(
  cursor: Cursor,
  size: number,
): Promise<LocatedTensor | undefined> {
  const tensor: LocatedTensor = {
    name: '',
    dtype: DTYPES[0],
    shape: [],
    spans: [{ offset: cursor.position, length: 0 }],
  };
  const external = new Map<string, string>();
  let isExternal = false;
  let dataFields = 0;
  await eachField(cursor, size, async (field) => {
    const { number, value, sized } = field;
    if (number === FIELD.dims && tensor.shape.length <= MAX_RANK)
      tensor.shape.push(...(await readIntegers(cursor, field, MAX_RANK + 1)));
    else if (number === FIELD.dataType) tensor.dtype = DTYPES[value] ?? `onnx_type_${value}`;
    else if (number === FIELD.name) tensor.name = await readString(cursor, field);
    else if (number === FIELD.dataLocation) isExternal = value === 1;
    else if (number === FIELD.externalData) {
      const pair: string[] = [];
      await eachField(cursor, value, async (part) => {
        if (part.number <= 2) pair[part.number - 1] = await readString(cursor, part);
      });
      external.set(pair[0], pair[1]);
    } else if (FIXED_WIDTH_DATA.includes(number) || VARINT_DATA.includes(number)) {
      dataFields += sized ? 1 : 2;
      tensor.spans = [{ offset: cursor.position, length: value }];
      tensor.storage = VARINT_DATA.includes(number) ? { encoding: 'varint' } : undefined;
    }
  });
  const { name, dtype, shape, spans, storage } = tensor;
  const expected = byteLengthOf(dtype, countElements(name, shape));
  if (dataFields > 1) return undefined;
  if (isExternal) spans[0] = externalSpan(name, external, expected);
  if (!storage && spans[0].length !== (expected ?? spans[0].length)) {
    throw corrupt(
      `tensor "${name}" has ${spans[0].length} bytes, where its shape needs ${expected}`,
    );
  }
  return tensor;
}
