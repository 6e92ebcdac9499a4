// Just enough protobuf to write small ONNX models for tests and peers. Also runs in the browser.

function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

function join(parts) {
  const all = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}

/** A field of 32 bits. */
export class Float {
  constructor(value) {
    this.bytes = new Uint8Array(Float32Array.of(value).buffer);
  }
}

/** From `{ fieldNumber: value }`. An array repeats the field, and an object is a nested message. */
export function message(fields) {
  const encode = (number, value) => {
    if (typeof value === 'number') return [varint(number * 8), varint(value)];
    if (value instanceof Float) return [varint(number * 8 + 5), value.bytes];
    const bytes =
      typeof value === 'string'
        ? new TextEncoder().encode(value)
        : ArrayBuffer.isView(value)
          ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
          : message(value);
    return [varint(number * 8 + 2), varint(bytes.length), bytes];
  };
  return join(
    Object.entries(fields).flatMap(([number, values]) =>
      [values].flat().flatMap((value) => encode(number, value)),
    ),
  );
}

export const initializer = (name, dims, data) => ({
  1: dims,
  2: { Float32Array: 1, Int8Array: 3, Int32Array: 6, Uint16Array: 10 }[data.constructor.name] ?? 7,
  8: name,
  9: data,
});

export const node = (op, inputs, outputs, attributes = {}) => ({
  1: inputs,
  2: outputs,
  4: op,
  5: Object.entries(attributes).map(([name, value]) => {
    if (Array.isArray(value)) return { 1: name, 8: value, 20: 7 };
    return typeof value === 'string' ? { 1: name, 4: value, 20: 3 } : { 1: name, 3: value, 20: 2 };
  }),
});

/** A size that may vary is 0, or a name. */
export const valueInfo = (name, type, shape) => ({
  1: name,
  2: {
    1: { 1: type, 2: { 1: shape.map((size) => (size > 0 ? { 1: size } : { 2: size || 'n' })) } },
  },
});

/** `outputs` maps names to ONNX's type numbers, and `moreInputs` to a type and a shape. */
export function onnxModel({
  nodes,
  initializers = [],
  shape,
  outputs = { y: 1 },
  opset = 17,
  irVersion = 8,
  inputName = 'x',
  inputType = 1,
  moreInputs = {},
}) {
  const inputs = Object.entries({ [inputName]: [inputType, shape], ...moreInputs }).map(
    ([name, rest]) => valueInfo(name, ...rest),
  );
  const results = Object.entries(outputs).map(([name, type]) => ({
    1: name,
    2: { 1: { 1: type } },
  }));
  const domains = [...new Set(nodes.flatMap((one) => one[7] ?? []))].map((domain) => ({
    1: domain,
    2: 1,
  }));
  return message({
    1: irVersion,
    7: { 1: nodes, 2: 'graph', 5: initializers, 11: inputs, 12: results },
    8: [{ 2: opset }, ...domains],
  });
}
