import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { compress, fromNC4HW4, init, openModel, Tensor, toNC4HW4 } from 'tensorpress';
import {
  assertBytes,
  DTYPES,
  failure,
  layered,
  normal,
  product,
  runScript,
  safetensors,
} from './support.js';

await init();
const INVALID = 'INVALID_ARGUMENT';

test('every way to build a tensor', () => {
  const floats = Float32Array.of(1, 2, 3, 4);
  assert.equal(new Tensor('float32', floats, [2, 2]).data, floats);
  assert.equal(new Tensor('int32', floats.buffer).data.buffer, floats.buffer);
  assert.deepEqual(new Tensor('int64', floats).toArray(), [1n, 2n, 3n, 4n]);
  assert.deepEqual(new Tensor('float16', Uint16Array.of(0x3c00)).toArray(), [1]);
  assert.deepEqual([...new Tensor('bfloat16', [1]).data], [0x3f80]);
  assert.deepEqual(new Tensor('uint8', [300, -1, 1.9, Number.NaN]).toArray(), [255, 0, 1, 0]);
  assert.deepEqual(new Tensor('uint64', [2n ** 64n - 1n]).toArray(), [2n ** 64n - 1n]);
  assert.deepEqual(
    [1, 1n, true].map((value) => Tensor.from(value).dtype),
    ['float32', 'int64', 'bool'],
  );
  const scalar = Tensor.from(true);
  assert.deepEqual([scalar.shape, scalar.ndim, scalar.size, scalar.toArray()], [[], 0, 1, true]);
  const nested = Tensor.from(
    [
      [1, 2, 3],
      [4, 5, 6],
    ],
    'int16',
  );
  assert.deepEqual([nested.shape, nested.itemSize, nested.byteLength], [[2, 3], 2, 12]);
  assert.equal(Tensor.zeros('float64', [3, 0]).data.length, 0);
  assert.equal(Tensor.from({ type: 'float32', dims: [4, 1], data: floats }).data, floats);
});

test('bad arguments are named', () => {
  assert.throws(
    () => new Tensor('float32', new ArrayBuffer(10), [3]),
    failure(INVALID, /10 bytes.*12/),
  );
  assert.throws(() => new Tensor('float32', [1, 2], [3]), failure(INVALID, /2 values.*3/));
  assert.throws(() => new Tensor('half', [1]), failure(INVALID, /dtype/));
  for (const shape of [[-1], [1.5], [2 ** 40, 2 ** 40], 3])
    assert.throws(() => Tensor.zeros('int8', shape), failure(INVALID, /shape/));
  for (const data of [[[1], [1, 2]], ['1'], [2n ** 64n]])
    assert.throws(() => Tensor.from(data), failure(INVALID, /data/));
  for (const shape of [[-1, -1], [4], [-1, 4]])
    assert.throws(() => Tensor.zeros('int8', [6]).reshape(shape), failure(INVALID, /shape/));
});

test('zeros are allocated only at first use, and equal written zeros', () => {
  const huge = Tensor.zeros('float32', [2 ** 20, 2 ** 20]);
  assert.ok(
    huge.equals(huge.cast('int8').cast('float32')) &&
      Number.isInteger(huge.hash()) &&
      inspect(huge).includes('...'),
  );
  assert.throws(() => huge.data, failure('LIMIT'));
  for (const dtype of DTYPES) {
    const [lazy, written] = [Tensor.zeros(dtype, [2]), new Tensor(dtype, [0, -0])];
    assert.ok(
      lazy.equals(written) && written.equals(lazy) && !lazy.equals(new Tensor(dtype, [0, 1])),
    );
    assert.equal(lazy.hash(), written.hash());
    assert.notEqual(lazy.hash(), new Tensor(dtype, [0, 1]).hash());
  }
});

test('ids, assign and the two equalities', () => {
  const a = Tensor.from([1, Number.NaN]);
  const [view, copy] = [a.reshape([-1]), a.clone()];
  assert.equal(new Set([a.id, view.id, copy.id]).size, 3);
  assert.deepEqual(
    [a.same(view), a.same(copy), a.same(a.reshape([2, 1])), a.equals(a)],
    [true, false, false, false],
  );
  const b = Tensor.from(5n).assign(a);
  assert.deepEqual([b.id, b.dtype, b.shape, b.data === a.data], [a.id, 'float32', [2], true]);
  assert.notEqual(b.assign(b.cast('int8')).id, a.id);
  const lazy = Tensor.zeros('int8', [2]);
  lazy.reshape([1, 2]).data[1] = 7;
  assert.deepEqual(lazy.toArray(), [0, 7]);
});

test('printing', () => {
  assert.equal(
    String(Tensor.from([[0.1, 2]])),
    'Tensor(shape=[1, 2], dtype=float32, value=[[0.1, 2]])',
  );
  assert.equal(String(Tensor.zeros('int8', [30])), 'Tensor(shape=[30], dtype=int8)');
  assert.match(
    inspect(Tensor.from(new Int16Array(2000).map((_, i) => i))),
    /\[0, 1, 2, \.\.\., 1997, 1998, 1999\]/,
  );
});

test('deferred data', async () => {
  let loads = 0;
  const tensor = Tensor.deferred('int16', [2], async () =>
    ++loads === 1 ? Promise.reject(new Error('lost')) : Int16Array.of(1, 2),
  );
  assert.throws(() => tensor.data, failure('NOT_READY'));
  assert.equal(String(tensor), 'Tensor(shape=[2], dtype=int16)');
  await assert.rejects(tensor.sync(), failure('IO', /lost/));
  await Promise.all([tensor.sync(), tensor.sync()]);
  assert.deepEqual([tensor.toArray(), loads], [[1, 2], 2]);
  await assert.rejects(
    Tensor.deferred('int8', [3], async () => new Int8Array(2)).sync(),
    failure(INVALID, /2 bytes.*3/),
  );
  const onGpu = {
    type: 'float32',
    dims: [1],
    location: 'gpu-buffer',
    getData: async () => Float32Array.of(3),
  };
  assert.deepEqual((await Tensor.from(onGpu).sync()).toArray(), [3]);
});

test('all 65,536 float16 and bfloat16 values widen exactly, and every tie narrows to even', () => {
  const all = new Uint16Array(65536).map((_, i) => i);
  for (const [dtype, bits, bias] of [
    ['float16', 10, 15],
    ['bfloat16', 7, 127],
  ]) {
    const infinity = (2 * bias + 1) << bits;
    const unbounded = (i) =>
      (i >> bits ? 2 ** bits + (i % 2 ** bits) : 2 * i) * 2 ** ((i >> bits) - bias - bits);
    const magnitude = (i) => (i < infinity ? unbounded(i) : i > infinity ? Number.NaN : Infinity);
    const wide = new Tensor(dtype, all).cast('float32');
    assert.deepEqual(
      [...wide.data],
      Array.from(all, (i) => (i >> 15 ? -1 : 1) * magnitude(i & 0x7fff)),
    );
    const finite = all.subarray(0, infinity);
    const ties = (nudge) =>
      Tensor.from(
        Float64Array.from(finite, (i) => ((unbounded(i) + unbounded(i + 1)) / 2) * (1 + nudge)),
      ).cast(dtype).data;
    assertBytes(
      ties(0),
      finite.map((i) => i + (i & 1)),
    );
    assertBytes(ties(-(2 ** -40)), finite);
    assertBytes(
      ties(2 ** -40),
      finite.map((i) => i + 1),
    );
    assert.deepEqual(wide.cast(dtype).cast('float32').toArray(), wide.toArray());
  }
  assert.deepEqual(
    Tensor.from([2n ** 60n + 2n ** 52n + 1n])
      .cast('bfloat16')
      .toArray(),
    [2 ** 60 + 2 ** 53],
  );
});

test('all 169 casts follow the rules for integers', () => {
  const samples = [
    0,
    1,
    -1,
    2.75,
    -2.75,
    127,
    128,
    255,
    256,
    -129,
    32768,
    65536,
    2 ** 31,
    2 ** 32,
    -(2 ** 40),
    2 ** 63,
    1e30,
    Infinity,
    Number.NaN,
  ];
  for (const from of DTYPES) {
    const source = Tensor.from(samples, from);
    for (const to of DTYPES) {
      const bits = 8 * source.cast(to).itemSize;
      const [least, most] =
        to[0] === 'u'
          ? [0n, 2n ** BigInt(bits) - 1n]
          : [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n];
      const expected = source.toArray().map((value) => {
        if (to === 'bool') return Number(value) !== 0;
        if (to.includes('float')) return Tensor.from(Number(value), to).toArray();
        if (!from.includes('float'))
          return BigInt[to[0] === 'u' ? 'asUintN' : 'asIntN'](bits, BigInt(value));
        return value >= most ? most : value <= least ? least : BigInt(Math.trunc(value) || 0);
      });
      const actual = source.cast(to).toArray();
      assert.deepEqual(
        to.includes('int') ? actual.map(BigInt) : actual,
        expected,
        `${from} to ${to}`,
      );
    }
  }
});

test('NC4HW4 for every width, small and large', () => {
  for (const dtype of ['int8', 'float16', 'float32', 'float64']) {
    for (const shape of [
      [2, 5, 3, 7],
      [1, 3, 200, 201],
      [1, 9000, 1, 2],
      [1, 0, 2, 2],
    ]) {
      const input = new Tensor(dtype, normal(product(shape), 30), shape);
      const [, c, h, w] = shape;
      const packed = toNC4HW4(input);
      const expected = packed.data.map((_, i) => {
        const block = Math.floor(i / (4 * h * w));
        const channel = 4 * (block % packed.shape[1]) + (i % 4);
        return channel < c
          ? input.data[
              (Math.floor(block / packed.shape[1]) * c + channel) * h * w + ((i >> 2) % (h * w))
            ]
          : 0;
      });
      assertBytes(packed.data, expected);
      assert.ok(fromNC4HW4(packed, c).equals(input));
    }
  }
  assert.throws(
    () => fromNC4HW4(Tensor.zeros('int8', [1, 2, 1, 1, 4]), 4),
    failure(INVALID, /channels/),
  );
});

test('openModel reads only the frames that it needs', async () => {
  const packed = new Blob([await compress(layered(12))]);
  let read = 0;
  packed.slice = (start, end) => {
    read += end - start;
    return Blob.prototype.slice.call(packed, start, end);
  };
  const model = await openModel(packed);
  assert.ok(
    (await model.get('layer7.weight')).equals(
      new Tensor('float32', normal(250000, 0.02, 7), [500, 500]),
    ),
  );
  assert.ok(read < 1e6, `read ${read} bytes`);
  await assert.rejects(model.get('nothing'), failure(INVALID, /nothing/));
  await model.close();
  await assert.rejects(
    (await openModel(safetensors({ a: ['F8_E4M3', [1], Uint8Array.of(1)] }))).get('a'),
    failure('UNSUPPORTED', /float8/),
  );
});

test('wasm memory stays where it was after many calls, failing ones, and huge ones', () => {
  const printed = runScript(`
    import * as t from 'tensorpress';
    const { instantiate } = WebAssembly;
    let memory;
    WebAssembly.instantiate = async (...args) => {
      const instance = await instantiate(...args);
      memory = Object.values(instance.exports).find((value) => value instanceof WebAssembly.Memory);
      return instance;
    };
    await t.init();
    const before = memory.buffer.byteLength;
    const use = (x) => {
      t.argmax(x.cast('float16')), t.topk(x, 2), t.CompressedMatrix.from(x).toTensor();
      t.huffmanDecode(t.huffmanEncode(x.cast('int8').data, { format: 'mindspore' }), { format: 'mindspore' });
      try { t.CompressedMatrix.from(t.Tensor.from([[NaN]])); } catch {}
    };
    const small = t.Tensor.from([[1, 2, 3]]);
    for (let i = 0; i < 20000; i++) use(small);
    console.log(memory.buffer.byteLength === before);
    use(t.Tensor.zeros('float32', [5000, 5000]));
    console.log(memory.buffer.byteLength === before);`);
  assert.equal(printed, 'true\ntrue');
});
