// Builds a small ONNX graph node by node, with its feeds. Also runs in the browser.
import { Float, message, valueInfo } from './onnx-builder.js';

export const TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
};
const ARRAYS = {
  float32: Float32Array,
  uint8: Uint8Array,
  int8: Int8Array,
  int32: Int32Array,
  bool: Uint8Array,
  float16: Uint16Array,
  float64: Float64Array,
};

export const float = (value) => new Float(value);
export const countOf = (dims) => dims.reduce((a, b) => a * b, 1);

/** `values` are a list, or a function of the place. */
export function tensor(type, dims, values) {
  const list =
    typeof values === 'function'
      ? Array.from({ length: countOf(dims) }, (_, i) => values(i))
      : values;
  return {
    type,
    dims,
    data: type === 'int64' ? BigInt64Array.from(list, BigInt) : ARRAYS[type].from(list),
  };
}

export const tensorMessage = ({ type, dims, data }, name = '') => ({
  1: dims,
  2: TYPES[type],
  8: name,
  9: data,
});

export function attribute(name, value) {
  if (value instanceof Float) return { 1: name, 2: value, 20: 1 };
  if (value instanceof Graph) return { 1: name, 6: value.message(), 20: 5 };
  if (Array.isArray(value))
    return typeof value[0] === 'string'
      ? { 1: name, 9: value, 20: 8 }
      : { 1: name, 8: value, 20: 7 };
  if (value.data) return { 1: name, 5: tensorMessage(value), 20: 4 };
  if (value.reference) return { 1: name, 21: value.reference, 20: value.type };
  return typeof value === 'string'
    ? { 1: name, 4: value, 20: 3 }
    : { 1: name, 3: Number(value), 20: 2 };
}

let names = 0;

export class Graph {
  nodes = [];
  initializers = [];
  inputs = [];
  outputs = [];
  feeds = {};
  functions = [];

  constructor(opset = 21) {
    this.opset = opset;
  }

  /** `shape` is what the model declares. */
  input(value, { name = `v${names++}`, shape = value.dims.map((_, i) => `${name}_${i}`) } = {}) {
    this.inputs.push(valueInfo(name, TYPES[value.type], shape));
    this.feeds[name] = value;
    return name;
  }

  constant(value, name = `v${names++}`) {
    this.initializers.push(tensorMessage(value, name));
    return name;
  }

  scalar(value, type = 'float32') {
    return this.constant(tensor(type, [], [value]));
  }

  integers(values) {
    return this.constant(tensor('int64', [values.length], values));
  }

  /** Returns the names of its outputs. `op` may start with a domain and a colon. `outputs` is their number, or their names. */
  node(op, inputs, attributes = {}, outputs = 1) {
    const [type, domain = ''] = op.split(':').reverse();
    const own = Array.isArray(outputs)
      ? outputs
      : Array.from({ length: outputs }, () => `v${names++}`);
    const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
    this.nodes.push({
      1: inputs.map((name) => name || ''),
      2: own,
      4: type,
      5: given.map((entry) => attribute(...entry)),
      7: domain,
    });
    return own;
  }

  op(op, inputs, attributes) {
    return this.node(op, [inputs].flat(), attributes)[0];
  }

  gives(...outputs) {
    this.outputs.push(...outputs.flat());
    return this;
  }

  /** Declares each input with just the shape of its feed. */
  withFixedShapes() {
    this.inputs = Object.entries(this.feeds).map(([name, { type, dims }]) =>
      valueInfo(name, TYPES[type], dims),
    );
    return this;
  }

  message() {
    return {
      1: this.nodes,
      2: 'graph',
      5: this.initializers,
      11: this.inputs,
      12: this.outputs.map((name) => ({ 1: name })),
    };
  }

  model() {
    const opsets = [
      { 2: this.opset },
      ...['com.microsoft', 'local'].map((domain) => ({ 1: domain, 2: 1 })),
    ];
    return message({ 1: 10, 7: this.message(), 8: opsets, 25: this.functions });
  }

  /** The outputs in order, as plain objects. */
  async runOn(runtime, options) {
    const session = await runtime.InferenceSession.create(this.model(), {
      logSeverityLevel: 4,
      ...options,
    });
    const feeds = Object.entries(this.feeds).map(([name, { type, data, dims }]) => [
      name,
      new runtime.Tensor(type, data.slice(), dims),
    ]);
    try {
      const outputs = await session.run(Object.fromEntries(feeds));
      const profile = options?.enableProfiling && session.endProfiling();
      return Object.assign(
        this.outputs
          .map((name) => outputs[name])
          .map(({ type, dims, data }) => ({ type, dims: [...dims], data })),
        { profile },
      );
    } finally {
      await session.release();
    }
  }
}

/** What differs between two runs' outputs, if anything. `tolerance` is a share of the largest value. */
export function differenceOf(actual, expected, tolerance = 1e-4) {
  for (const [i, { type, dims, data }] of expected.entries()) {
    const own = actual[i];
    if (own.type !== type || String(own.dims) !== String(dims))
      return `output ${i} is ${own.type} [${own.dims}], not ${type} [${dims}]`;
    const isFloat = type.startsWith('float');
    const limit = isFloat
      ? tolerance *
        data.reduce(
          (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
          0.1,
        )
      : 0;
    const at = data.findIndex(
      (value, k) =>
        !Object.is(value, own.data[k]) && !(Math.abs(Number(value - own.data[k])) <= limit),
    );
    if (at >= 0)
      return `output ${i} [${dims}] has ${own.data[at]} in place of ${data[at]}, at ${at}`;
  }
  return undefined;
}
