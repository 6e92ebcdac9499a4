// Small random graphs: one operator with random shapes and attributes, inputs that lie in memory in
// all sorts of ways, and a tail of the steps that the passes fuse. Also runs in the browser.
import { countOf, float, Graph, TYPES, tensor } from './graph.js';

class RandomGraph extends Graph {
  tolerance = 2e-4;

  constructor(seed) {
    super();
    this.state = seed;
  }

  /** From 0 up to 1. */
  next() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  int(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick(...choices) {
    return choices[this.int(0, choices.length - 1)];
  }

  flag() {
    return this.int(0, 1);
  }

  list(length, least, most) {
    return Array.from({ length }, () => this.int(least, most));
  }

  dims(leastRank = 1, mostRank = 4) {
    return Array.from({ length: this.int(leastRank, mostRank) }, () =>
      this.pick(1, 2, 3, 4, 5, 9, 17),
    );
  }

  axis(dims) {
    return this.int(-dims.length, dims.length - 1);
  }

  order(rank) {
    const keys = Array.from({ length: rank }, () => this.next());
    return [...keys.keys()].sort((a, b) => keys[a] - keys[b]);
  }

  /** A shape that is broadcast to `dims`. */
  within(dims) {
    return dims
      .slice(this.pick(0, this.int(0, dims.length)))
      .map((size) => this.pick(size, size, 1));
  }

  values(
    dims,
    type = 'float32',
    [least, most] = { uint8: [0, 255], int8: [-128, 127], bool: [0, 1] }[type] ?? [-2, 2],
  ) {
    return tensor(type, dims, () =>
      type.startsWith('float') ? least + this.next() * (most - least) : this.int(least, most),
    );
  }

  weights(dims, type, range = type ? undefined : [-0.5, 0.5]) {
    return this.constant(this.values(dims, type, range));
  }

  /** An input of the model, a constant, or a transposed or sliced view of an input. */
  any(dims, type, range) {
    const way = this.int(0, dims.length > 0 ? 4 : 2);
    if (way === 0) return this.constant(this.values(dims, type, range));
    if (way === 3) {
      const perm = this.order(dims.length);
      const stored = dims.map((_, axis) => dims[perm.indexOf(axis)]);
      return this.op('Transpose', this.input(this.values(stored, type, range)), { perm });
    }
    if (way === 4) {
      const [axis, step] = [this.int(0, dims.length - 1), this.pick(1, 1, 2, -1)];
      const [start, span] = [step < 0 ? dims[axis] : 1, dims[axis] * step];
      const whole = this.input(this.values(dims.with(axis, Math.abs(span) + 2), type, range));
      return this.op('Slice', [
        whole,
        ...[start, start + span, axis, step].map((value) => this.integers([value])),
      ]);
    }
    return this.input(this.values(dims, type, range));
  }

  /** Cheap steps that keep the shape. `channels` is a shape for constants. */
  tail(start, channels = []) {
    let x = start;
    const constant = () => this.weights(this.pick([], channels), undefined, [0.5, 1.5]);
    const times = (a, b) => this.op('Mul', this.pick([a, b], [b, a]));
    const steps = [
      () =>
        this.op(
          this.pick(
            'Relu',
            'Sigmoid',
            'Tanh',
            'HardSwish',
            'LeakyRelu',
            'HardSigmoid',
            'Gelu',
            'Neg',
            'Abs',
          ),
          x,
        ),
      () => this.op(this.pick('Add', 'Mul', 'Sub'), this.pick([x, constant()], [constant(), x])),
      () => this.op('Div', [x, constant()]),
      () => this.op('Clip', [x, this.scalar(-0.5), this.scalar(1)]),
      () => this.op('Add', [x, start]),
      () => this.op('Add', [this.input(this.values(channels)), x]),
      () => times(x, this.op('Sigmoid', x)),
      () =>
        times(
          x,
          this.op('Clip', [this.op('Add', [x, this.scalar(3)]), this.scalar(0), this.scalar(6)]),
        ),
      () =>
        times(
          times(x, this.scalar(0.5)),
          this.op('Add', [
            this.op('Erf', this.op('Div', [x, this.scalar(Math.SQRT2)])),
            this.scalar(1),
          ]),
        ),
    ];
    for (let left = this.int(0, 3); left > 0; left--) x = this.pick(...steps)();
    return x;
  }

  window(rank, { isPool = false } = {}) {
    const kernel = this.flag() ? Array(rank).fill(3) : this.list(rank, 1, 4);
    const isPlain = this.flag();
    const [strides, dilations] = [
      this.list(rank, 1, isPlain ? 1 : 3),
      this.list(rank, 1, isPlain || isPool ? 1 : 2),
    ];
    const sizes = kernel.map(
      (size, i) => (size - 1) * dilations[i] + this.int(1, [40, 14, 4][rank - 1]),
    );
    const auto_pad =
      Math.max(...dilations, ...strides) === 1
        ? this.pick(undefined, undefined, 'SAME_UPPER', 'SAME_LOWER', 'VALID')
        : undefined;
    const pads = auto_pad ? undefined : [...kernel, ...kernel].map((size) => this.int(0, size - 1));
    return {
      kernel,
      sizes,
      attributes: { kernel_shape: kernel, strides, dilations, auto_pad, pads },
    };
  }
}

const ones = (length) => Array(length).fill(1);
const numberType = (g) => g.pick('float32', 'float32', 'int32', 'int64');

function recurrent(g, op, gates, more) {
  const [steps, batch, inputs, size, direction] = [
    g.int(1, 5),
    g.int(1, 3),
    g.int(1, 9),
    g.int(1, 11),
    g.pick('forward', 'reverse', 'bidirectional'),
  ];
  const ways = direction === 'bidirectional' ? 2 : 1;
  const maybe = (make) => g.flag() && make();
  const state = () => g.any([ways, batch, size]);
  const given = [
    g.any([steps, batch, inputs]),
    ...[inputs, size].map((depth) => g.weights([ways, gates * size, depth])),
    maybe(() => g.weights([ways, 2 * gates * size])),
    maybe(() => g.input(g.values([batch], 'int32', [1, steps]))),
    maybe(state),
    ...(gates === 4 ? [maybe(state), maybe(() => g.weights([ways, 3 * size]))] : []),
  ];
  return g.node(op, given, { hidden_size: size, direction, ...more }, gates === 4 ? 3 : 2);
}

/** Each adds nodes to `g`, and returns the outputs. */
export const KINDS = {
  arithmetic(g) {
    const [dims, type] = [g.dims(0), numberType(g)];
    const op = g.pick('Add', 'Sub', 'Mul', 'Div', 'Max', 'Min', 'Less', 'Equal', 'GreaterOrEqual');
    return g.op(op, [g.any(g.within(dims), type, [-9, 9]), g.any(g.within(dims), type, [1, 5])]);
  },
  functions(g) {
    const op = g.pick(
      'Exp',
      'Erf',
      'Sin',
      'Cos',
      'Tanh',
      'Sigmoid',
      'Softplus',
      'Elu',
      'Selu',
      'Mish',
      'Floor',
      'Ceil',
      'Round',
      'Sign',
      'Atan',
    );
    return g.tail(g.op(op, g.any(g.dims(0), 'float32', [-12, 12])));
  },
  powers: (g) =>
    g.op('Pow', [g.any(g.dims(), 'float32', [0.1, 3]), g.scalar(g.pick(2, 3, 0.5, -1, 1.5))]),
  where(g) {
    const [dims, type] = [g.dims(), numberType(g)];
    return g.op('Where', [
      g.any(g.within(dims), 'bool'),
      g.any(g.within(dims), type),
      g.any(g.within(dims), type),
    ]);
  },
  casts: (g) =>
    g.op('Cast', g.any(g.dims(0), numberType(g), [0, 100]), {
      to: TYPES[g.pick('int32', 'int64', 'uint8', 'bool', 'float32', 'float64')],
    }),
  reductions(g) {
    const dims = g.dims();
    const op = g.pick('Sum', 'Mean', 'Max', 'Min', 'L1', 'L2', 'SumSquare', 'LogSumExp');
    const axes = g.order(dims.length).slice(0, g.int(1, dims.length));
    return g.op(`Reduce${op}`, [g.any(dims), g.integers(axes)], { keepdims: g.flag() });
  },
  selection(g) {
    const dims = g.dims();
    const axis = g.axis(dims);
    if (g.flag())
      return g.node(
        'TopK',
        [g.any(dims), g.integers([g.int(1, dims.at(axis))])],
        { axis, largest: g.flag() },
        2,
      );
    return g.op(g.pick('ArgMax', 'ArgMin'), g.any(dims, 'int32'), {
      axis,
      keepdims: g.flag(),
      select_last_index: g.flag(),
    });
  },
  softmax(g) {
    const dims = g.dims(2);
    g.opset = g.pick(11, 13);
    return g.op(g.pick('Softmax', 'LogSoftmax'), g.any(dims, 'float32', [-20, 20]), {
      axis: g.axis(dims),
    });
  },
  reshaping(g) {
    const dims = g.dims(2, 5);
    const cut = g.int(1, dims.length - 1);
    const shape = g.pick(
      [-1],
      [0, -1],
      [countOf(dims.slice(0, cut)), ...dims.slice(cut)],
      dims.toReversed(),
      [1, ...dims, 1],
    );
    return g.op('Reshape', [g.any(dims, numberType(g)), g.integers(shape)]);
  },
  slices(g) {
    const dims = g.dims();
    const axes = g.order(dims.length).slice(0, g.int(1, dims.length));
    const lists = [
      g.list(axes.length, -6, 6),
      g.list(axes.length, -20, 20),
      axes,
      axes.map(() => g.pick(1, 2, -1, -3)),
    ];
    return g.op('Slice', [g.any(dims, numberType(g)), ...lists.map((list) => g.integers(list))]);
  },
  joins(g) {
    const [dims, type] = [g.dims(), numberType(g)];
    const axis = g.axis(dims);
    const sizes = g.list(g.int(1, 3), 1, 6);
    const joined = g.op(
      'Concat',
      sizes.map((size) => g.any(dims.with(axis, size), type)),
      { axis },
    );
    return [
      joined,
      ...g.node('Split', [joined, g.integers(sizes.toReversed())], { axis }, sizes.length),
    ];
  },
  repeats(g) {
    const dims = g.dims(1, 3);
    if (g.flag())
      return g.op('Tile', [g.any(dims, numberType(g)), g.integers(g.list(dims.length, 1, 3))]);
    return g.tail(g.op('Expand', [g.any(g.within(dims)), g.integers(dims)]));
  },
  padding(g) {
    const dims = g.dims().map((size) => size + 2);
    const mode = g.pick('constant', 'reflect', 'edge', 'wrap');
    return g.op(
      'Pad',
      [
        g.any(dims),
        g.integers(g.list(2 * dims.length, mode === 'constant' ? -1 : 0, 2)),
        g.scalar(7),
      ],
      { mode },
    );
  },
  gathering(g) {
    const [dims, type] = [g.dims(), numberType(g)];
    const axis = g.axis(dims);
    const range = [-dims.at(axis), dims.at(axis) - 1];
    if (g.flag())
      return g.op(
        'Gather',
        [g.any(dims, type), g.any(g.dims(0, 2), g.pick('int32', 'int64'), range)],
        { axis },
      );
    return g.op(
      'GatherElements',
      [
        g.any(dims, type),
        g.any(
          dims.map((size) => g.int(1, size)),
          'int64',
          range,
        ),
      ],
      { axis },
    );
  },
  scattering(g) {
    const dims = g.dims(2);
    const count = g.int(1, 4);
    const indices = g.any([count, 1], 'int64', [0, dims[0] - 1]);
    const scattered = g.op('ScatterND', [g.any(dims), indices, g.any([count, ...dims.slice(1)])], {
      reduction: g.pick('add', 'max', 'mul'),
    });
    return [scattered, g.op('GatherND', [scattered, indices])];
  },
  sums(g) {
    const dims = g.dims();
    return g.op('CumSum', [g.any(dims, numberType(g)), g.scalar(g.axis(dims), 'int64')], {
      exclusive: g.flag(),
      reverse: g.flag(),
    });
  },
  products(g) {
    const [batch, rows, depth, columns] = [
      g.dims(0, 2),
      g.pick(1, 1, 2, 5, 33),
      g.int(1, 40),
      g.int(1, 40),
    ];
    const product = g.op('MatMul', [
      g.any([...g.within(batch), rows, depth]),
      g.any([...g.within(batch), depth, columns]),
    ]);
    return g.tail(product, [columns]);
  },
  gemm(g) {
    const [rows, depth, columns, transA, transB] = [
      g.int(1, 9),
      g.int(1, 20),
      g.int(1, 20),
      g.flag(),
      g.flag(),
    ];
    const inputs = [
      g.any(transA ? [depth, rows] : [rows, depth]),
      g.any(transB ? [columns, depth] : [depth, columns]),
      g.any(g.within([rows, columns])),
    ];
    return g.tail(
      g.op('Gemm', inputs, {
        transA,
        transB,
        alpha: float(g.pick(1, 0.5)),
        beta: float(g.pick(1, 2)),
      }),
      [columns],
    );
  },
  einsum(g) {
    const equation = g.pick(
      'bij,bjk->bik',
      'bhid,bhjd->bhij',
      'ij,kj',
      'abc->ca',
      'iij->j',
      'ab,bc,cd->ad',
      'bmc,bchw->bmhw',
      'i,j->ji',
    );
    const sizes = {};
    const sizeOf = (letter) => {
      sizes[letter] ??= g.int(1, 6);
      return sizes[letter];
    };
    return g.op(
      'Einsum',
      equation
        .split('->')[0]
        .split(',')
        .map((term) => g.any([...term].map(sizeOf))),
      { equation },
    );
  },
  convolution(g) {
    const rank = g.pick(1, 2, 2, 2, 3);
    const { kernel, sizes, attributes } = g.window(rank);
    const [group, inputs, outputs] = g.pick(
      [1, g.int(1, 40), g.int(1, 40)],
      [g.int(1, 20), 1, 1],
      [g.int(2, 3), g.int(1, 9), g.int(1, 9)],
    );
    const weights = g
      .pick(g.weights, g.weights, g.any)
      .call(g, [group * outputs, inputs, ...kernel]);
    let y = g.op(
      'Conv',
      [
        g.any([g.int(1, 2), group * inputs, ...sizes]),
        weights,
        g.flag() && g.weights([group * outputs]),
      ],
      { ...attributes, group },
    );
    if (g.flag())
      y = g.op('BatchNormalization', [
        y,
        ...[0, 0, 0, 0].map(() => g.weights([group * outputs], undefined, [0.5, 1.5])),
      ]);
    return g.tail(y, [group * outputs, ...ones(rank)]);
  },
  transposedConvolution(g) {
    const rank = g.int(1, 2);
    const [kernel, strides, dilations] = [
      g.list(rank, 2, 5),
      g.list(rank, 1, 3),
      g.list(rank, 1, 2),
    ];
    const [group, inputs, outputs] = [g.int(1, 2), g.int(1, 9), g.int(1, 9)];
    const given = [
      g.any([g.int(1, 2), group * inputs, ...g.list(rank, 2, 9)]),
      g.weights([group * inputs, outputs, ...kernel]),
      g.weights([group * outputs]),
    ];
    const attributes = {
      group,
      strides,
      dilations,
      pads: g.list(2 * rank, 0, 1),
      output_padding: strides.map((stride) => g.int(0, stride - 1)),
    };
    return g.tail(g.op('ConvTranspose', given, attributes), [group * outputs, ...ones(rank)]);
  },
  pooling(g) {
    const { sizes, attributes } = g.window(g.int(1, 3), { isPool: true });
    const x = g.any([g.int(1, 2), g.int(1, 20), ...sizes]);
    const ceil_mode = attributes.auto_pad ? 0 : g.flag();
    return [
      g.op('MaxPool', x, { ...attributes, ceil_mode }),
      g.op('AveragePool', x, { ...attributes, ceil_mode, count_include_pad: g.flag() }),
      g.op('GlobalAveragePool', x),
    ];
  },
  resizing(g) {
    const dims = [g.int(1, 2), g.int(1, 6), g.int(2, 9), g.int(2, 9)];
    const mode = g.pick('nearest', 'linear', 'cubic');
    const coordinate_transformation_mode = g.pick(
      'half_pixel',
      'asymmetric',
      'align_corners',
      'pytorch_half_pixel',
    );
    const scales = g.constant(tensor('float32', [4], [1, 1, g.pick(2, 4, 0.5), g.pick(2, 1, 0.5)]));
    const target =
      mode === 'nearest' || g.flag()
        ? [scales]
        : ['', g.integers([dims[0], dims[1], g.int(2, 12), g.int(2, 12)])];
    return g.op('Resize', [g.any(dims), '', ...target], {
      mode,
      coordinate_transformation_mode,
      nearest_mode: g.pick('floor', 'ceil', undefined),
    });
  },
  sampling(g) {
    const attributes = {
      mode: g.pick('linear', 'nearest', 'cubic'),
      padding_mode: g.pick('zeros', 'border', 'reflection'),
      align_corners: g.flag(),
    };
    return g.op(
      'GridSample',
      [
        g.any([2, 3, g.int(2, 6), g.int(2, 6)]),
        g.any([2, 3, 4, 2], 'float32', attributes.mode === 'cubic' ? [-0.6, 0.6] : [-1.5, 1.5]),
      ],
      attributes,
    );
  },
  normalization(g) {
    const dims = g.dims(3).map((size) => size + 1);
    if (g.flag())
      return g.op('InstanceNormalization', [
        g.any(dims),
        g.weights([dims[1]]),
        g.weights([dims[1]]),
      ]);
    const axis = g.pick(-1, g.axis(dims));
    return g.op(
      'LayerNormalization',
      [g.any(dims), g.weights(dims.slice(axis)), g.flag() && g.weights(dims.slice(axis))],
      { axis },
    );
  },
  normalizationInSteps(g) {
    const dims = g.dims(2).map((size) => size + 1);
    const [x, axes] = [g.any(dims), g.integers([g.pick(-1, g.axis(dims))])];
    const centred = g.flag() ? g.op('Sub', [x, g.op('ReduceMean', [x, axes])]) : x;
    const squares = g.flag()
      ? g.op('Pow', [centred, g.scalar(2)])
      : g.op('Mul', [centred, centred]);
    const deviation = g.op(
      'Sqrt',
      g.op('Add', [g.op('ReduceMean', [squares, axes]), g.scalar(1e-2)]),
    );
    const y = g.flag()
      ? g.op('Div', [centred, deviation])
      : g.op('Mul', [centred, g.op('Reciprocal', deviation)]);
    return g.op('Add', [g.op('Mul', [y, g.any(g.within(dims))]), g.any(g.within(dims))]);
  },
  attentionInSteps(g) {
    const [batch, queries, keys, width] = [
      g.dims(0, 2).map((size) => Math.min(size, 3)),
      g.pick(1, 3, 7, 20),
      g.int(1, 30),
      g.int(1, 20),
    ];
    const stack = () => g.pick(batch, batch, g.within(batch));
    const product = g.op('MatMul', [
      g.any([...batch, queries, width]),
      g.any([...stack(), width, keys]),
    ]);
    const scaled = g.flag()
      ? g.op(g.pick('Div', 'Mul'), [product, g.scalar(g.pick(2, -0.5))])
      : product;
    const masked = g.flag()
      ? g.op('Add', [scaled, g.any(g.within([...batch, queries, keys]))])
      : scaled;
    return g.op('MatMul', [
      g.op('Softmax', masked, { axis: g.pick(-1, -1, -2) }),
      g.any([...stack(), keys, g.int(1, 20)]),
    ]);
  },
  attention(g) {
    g.opset = 23;
    const [batch, heads, group, queries, keys, width] = [
      g.int(1, 2),
      g.int(1, 2),
      g.int(1, 2),
      g.pick(1, 3, 18),
      g.int(1, 20),
      g.int(1, 12),
    ];
    const inputs = [
      [heads * group, queries],
      [heads, keys],
      [heads, keys],
    ].map((sizes) => g.any([batch, ...sizes, width]));
    return g.op('Attention', [...inputs, g.flag() && g.any([queries, keys])], {
      is_causal: g.flag(),
    });
  },
  lstm: (g) => recurrent(g, 'LSTM', 4, { input_forget: g.flag() }),
  gru: (g) => recurrent(g, 'GRU', 3, { linear_before_reset: g.flag() }),
  integerProduct(g) {
    const [rows, depth, columns, type] = [
      g.pick(1, 3, 9, 40),
      g.int(1, 70),
      g.int(1, 30),
      g.pick('uint8', 'int8'),
    ];
    const weights = g.weights(
      [depth, columns],
      type,
      g.pick(undefined, type === 'int8' ? [-70, 70] : [60, 200]),
    );
    return g.op('MatMulInteger', [
      g.any([rows, depth], 'uint8'),
      weights,
      g.any([], 'uint8'),
      g.weights(g.pick([], [columns]), type),
    ]);
  },
  integerConvolution(g) {
    const { kernel, sizes, attributes } = g.window(g.int(1, 2));
    const [group, inputs, outputs] = [g.int(1, 2), g.int(1, 9), g.int(1, 12)];
    const given = [
      g.any([1, group * inputs, ...sizes], 'uint8'),
      g.weights([group * outputs, inputs, ...kernel], 'uint8'),
      g.any([], 'uint8'),
      g.weights([], 'uint8'),
    ];
    return g.op('ConvInteger', given, { ...attributes, group });
  },
  dynamicQuantization(g) {
    const [depth, columns] = [g.int(1, 70), g.int(1, 30)];
    const [codes, step, zero] = g.node(
      'DynamicQuantizeLinear',
      [g.any([...g.dims(1, 2), depth])],
      {},
      3,
    );
    const sums = g.op('MatMulInteger', [
      codes,
      g.weights([depth, columns], 'int8', [-80, 80]),
      zero,
      g.weights([], 'int8', [-3, 3]),
    ]);
    const scales = g.op('Mul', [step, g.weights(g.pick([], [columns]), undefined, [0.001, 0.01])]);
    // One code may round the other way.
    g.tolerance = 1e-2;
    return g.tail(g.op('Mul', [g.op('Cast', sums, { to: TYPES.float32 }), scales]), [columns]);
  },
  dequantizedWeights(g) {
    const [inputs, outputs, type] = [g.int(90, 130), g.int(48, 70), g.pick('uint8', 'int8')];
    const weightsOf = (dims, axis) =>
      g.op(
        'DequantizeLinear',
        [
          g.weights(dims, type),
          g.weights([outputs], undefined, [0.001, 0.004]),
          g.weights([outputs], type),
        ],
        { axis },
      );
    g.tolerance = 1e-3;
    const x = g.any([2, inputs, 5]);
    if (g.flag())
      return g.tail(g.op('Conv', [x, weightsOf([outputs, inputs, g.int(1, 3)], 0)]), [outputs, 1]);
    // An input, so that onnxruntime does not round to 8 bits of its own accord.
    return g.op('MatMul', [
      g.op('Transpose', x, { perm: [0, 2, 1] }),
      g.op('Mul', [weightsOf([inputs, outputs], 1), g.weights([inputs, 1])]),
    ]);
  },
  blockProduct(g) {
    const [K, N, block_size, bits] = [
      g.int(1, 150),
      g.int(1, 30),
      g.pick(16, 32, 64),
      g.pick(4, 4, 8),
    ];
    const blocks = Math.ceil(K / block_size);
    const zeros = g.flag() && g.weights([N, Math.ceil((blocks * bits) / 8)], 'uint8');
    const scales = g.weights([N, blocks], undefined, [0.01, 0.03]);
    const accuracy_level = bits === 4 ? g.pick(0, 4) : 4;
    g.tolerance = accuracy_level === 4 ? 3e-2 : 1e-3;
    const given = [
      g.any([...g.dims(1, 2), K]),
      g.weights([N, blocks, (block_size * bits) / 8], 'uint8'),
      scales,
      zeros,
      '',
      g.flag() && g.weights([N]),
    ];
    return g.op('com.microsoft:MatMulNBits', given, { K, N, block_size, bits, accuracy_level });
  },
  blockTable(g) {
    const [rows, blocks, bits] = [g.int(1, 9), g.int(1, 3), g.pick(4, 8)];
    const zeros = g.flag() && g.weights([rows, Math.ceil((blocks * bits) / 8)], 'uint8');
    const given = [
      g.weights([rows, blocks * 2 * bits], 'uint8'),
      g.input(g.values(g.dims(1, 2), 'int64', [-rows, rows - 1])),
      g.weights([rows, blocks]),
      zeros,
    ];
    return g.op('com.microsoft:GatherBlockQuantized', given, { bits, block_size: 16 });
  },
  quantizedLstm(g) {
    const [inputs, size] = [g.int(1, 9), g.int(1, 9)];
    const grid = () => [
      g.weights([2], undefined, [0.002, 0.004]),
      g.constant(tensor('int8', [2], [0, 0])),
    ];
    const given = [
      g.any([3, 1, inputs]),
      ...[inputs, size].map((depth) => g.weights([2, depth, 4 * size], 'int8', [-60, 60])),
      g.weights([2, 8 * size]),
    ];
    g.tolerance = 1e-2;
    return g.node(
      'com.microsoft:DynamicQuantizeLSTM',
      [...given, '', '', '', '', ...grid(), ...grid()],
      { hidden_size: size, direction: 'bidirectional' },
      3,
    );
  },
  privateLayers(g) {
    const dims = [g.int(1, 2), g.int(1, 5), g.int(2, 20)];
    const [x, row] = [g.any(dims), () => g.weights([dims[2]])];
    return [
      g.op('com.microsoft:FastGelu', [x, row()]),
      g.op('com.microsoft:BiasGelu', [x, row()]),
      g.op('com.microsoft:QuickGelu', x),
      g.op('SimplifiedLayerNormalization', [x, row()]),
      g.op('com.microsoft:SkipLayerNormalization', [x, g.any(dims), row(), row(), row()], {
        epsilon: float(1e-3),
      }),
      ...g
        .node(
          'com.microsoft:SkipSimplifiedLayerNormalization',
          [x, g.any(dims), row()],
          { epsilon: float(1e-3) },
          ['normed', '', '', 'sum'],
        )
        .filter(Boolean),
      g.op('com.microsoft:FusedMatMul', [x, g.any(dims)], {
        alpha: float(0.5),
        ...g.pick({ transA: 1 }, { transB: 1 }),
      }),
    ];
  },
  multiHeadAttention(g) {
    const [batch, heads, width, queries, past] = [
      g.int(1, 2),
      g.int(1, 3),
      g.pick(4, 6, 8),
      g.pick(1, 5, 18),
      g.pick(0, 3),
    ];
    const unidirectional = g.flag();
    const keys = past || unidirectional ? queries : g.int(1, 9);
    const mask =
      g.flag() &&
      g.input(
        tensor('int32', [batch, past + keys], (i) => (i % (past + keys) === 0 ? 1 : g.flag())),
      );
    const given = [queries, keys, keys].map((length) => g.any([batch, length, heads * width]));
    given.push(
      g.flag() && g.weights([3 * heads * width]),
      mask,
      g.flag() && g.any([1, heads, queries, past + keys]),
    );
    if (past) given.push(...[0, 0].map(() => g.any([batch, heads, past, width])));
    return g.node(
      'com.microsoft:MultiHeadAttention',
      given,
      { num_heads: heads, unidirectional },
      past ? 3 : 1,
    );
  },
  projectedAttention(g) {
    const [batch, heads, width, length, inputs] = [
      g.int(1, 2),
      g.int(1, 3),
      g.pick(4, 8),
      g.int(1, 9),
      g.int(2, 9),
    ];
    const mask = g.pick('', g.input(g.values([batch], 'int32', [1, length])));
    const given = [
      g.any([batch, length, inputs]),
      g.weights([inputs, 3 * heads * width]),
      g.weights([3 * heads * width]),
      mask,
    ];
    return g.op('com.microsoft:Attention', given, { num_heads: heads, unidirectional: g.flag() });
  },
  groupQueryAttention(g) {
    const [heads, group, width, past] = [g.int(1, 2), g.int(1, 3), 16, g.pick(0, 0, 4, 9)];
    const [batch, count] = past ? g.pick([1, 5], [2, 1], [1, 1]) : [g.int(1, 2), g.pick(1, 7)];
    const part = (its) => g.any([batch, count, its * width]);
    const qkv = g.flag()
      ? [part(heads * group), part(heads), part(heads)]
      : [part(heads * (group + 2)), '', ''];
    const caches = [0, 0].map(() => g.input(g.values([batch, heads, past, width])));
    const lengths = [
      g.input(tensor('int32', [batch], () => past + count - 1)),
      g.input(tensor('int32', [], [past + count])),
    ];
    const rotary = g.flag() ? [0, 0].map(() => g.weights([20, 8])) : [];
    const attributes = {
      num_heads: heads * group,
      kv_num_heads: heads,
      do_rotary: rotary.length / 2,
      rotary_interleaved: g.flag(),
      local_window_size: g.pick(-1, 3),
      softcap: float(g.pick(0, 2)),
    };
    return g.node(
      'com.microsoft:GroupQueryAttention',
      [...qkv, ...caches, ...lengths, ...rotary],
      attributes,
      3,
    );
  },
  rotaryEmbedding(g) {
    const [batch, length] = [g.int(1, 2), g.int(2, 5)];
    const positions = g.input(g.values(g.pick([1], [batch, length]), 'int64', [0, 6]));
    const x = g.any(g.pick([batch, length, 24], [batch, 3, length, 8]));
    return g.op(
      'com.microsoft:RotaryEmbedding',
      [x, positions, g.weights([12, 4]), g.weights([12, 4])],
      { interleaved: g.flag() },
    );
  },
};

export function randomGraph(kind, seed) {
  const graph = new RandomGraph(seed);
  // So that no output is itself an input or a constant.
  return graph.gives([KINDS[kind](graph)].flat().map((output) => graph.op('Identity', output)));
}
