// The API of tensorpress/run.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as peer from 'onnxruntime-web';
import { compress } from 'tensorpress';
import { compressFile } from 'tensorpress/node';
import ours, { env, InferenceSession, Tensor } from 'tensorpress/run';
import { fakeCaches } from './fake-caches.js';
import { attribute, differenceOf, float, Graph, TYPES, tensor, tensorMessage } from './graph.js';
import { serve } from './server.js';
import { chunked, cli, failure, normal, scratchFolder } from './support.js';

const SAMPLE = new URL('../../sample/fashion.onnx', import.meta.url);
const pictures = (count) => ({ pictures: tensor('uint8', [count, 28, 28], (i) => (i * 31) % 251) });
const logitsOf = async (session, count = 2) => (await session.run(pictures(count))).logits.data;
const floats = (dims, seed = 1) => tensor('float32', dims, (i) => Math.sin(seed * (i + 1)));

test('it takes a model, plain or as a .tpz, from every kind of source', async (t) => {
  const model = new Uint8Array(readFileSync(SAMPLE));
  const packed = await compress(model);
  const server = await serve({ '/m.onnx': model, '/m.onnx.tpz': packed, '/blob': packed });
  t.after(server.close);
  const path = scratchFolder(t);
  writeFileSync(path('m.onnx.tpz'), packed);
  const expected = await logitsOf(await InferenceSession.create(model));
  const { data } = (
    await (
      await peer.InferenceSession.create(model)
    ).run({ pictures: new peer.Tensor('uint8', pictures(2).pictures.data, [2, 28, 28]) })
  ).logits;
  assert.ok(data.every((value, i) => Math.abs(value - expected[i]) < 1e-3));
  const sources = [
    ...[model, packed].flatMap((bytes) => [
      bytes.slice().buffer,
      new Blob([bytes]),
      new Response(bytes),
      chunked(bytes, 1237),
    ]),
    ...['m.onnx', 'm.onnx.tpz', 'blob'].map((name) => `${server.url}/${name}`),
    SAMPLE,
    path('m.onnx.tpz'),
  ];
  for (const source of sources)
    assert.deepEqual(await logitsOf(await InferenceSession.create(source)), expected);
  await assert.rejects(InferenceSession.create(path('none.onnx')), failure('IO', /none\.onnx/));
  await assert.rejects(
    InferenceSession.create(packed, { maxOutputBytes: 1000 }),
    failure('LIMIT', /maxOutputBytes/),
  );
});

test('with a cache, a second visit needs no host, and a new version comes as an update', async (t) => {
  fakeCaches();
  const path = scratchFolder(t);
  const model = readFileSync(SAMPLE);
  const changed = Buffer.from(model);
  changed.fill(0, 400_000, 401_000);
  writeFileSync(path('1.onnx'), model);
  writeFileSync(path('2.onnx'), changed);
  await compressFile(path('1.onnx'), path('1.tpz'));
  const { updates } = await compressFile(path('2.onnx'), path('2.tpz'), { base: path('1.tpz') });
  const server = await serve({ '/m.onnx.tpz': readFileSync(path('1.tpz')), '/plain.onnx': model });
  t.after(server.close);
  const visit = async (name, more) =>
    logitsOf(await InferenceSession.create(`${server.url}/${name}`, { cache: 'models', ...more }));
  const first = await visit('m.onnx.tpz');
  assert.deepEqual(await visit('plain.onnx'), first);
  server.log = [];
  for (const name of ['m.onnx.tpz', 'plain.onnx'])
    assert.deepEqual(await visit(name, { revalidate: 'never' }), first);
  assert.deepEqual(server.log, []);

  server.files['/m.onnx.tpz'] = readFileSync(path('2.tpz'));
  server.files[`/m.onnx.tpz.from-${updates[0].from}`] = readFileSync(
    path(`2.tpz.from-${updates[0].from}`),
  );
  assert.deepEqual(
    await visit('m.onnx.tpz', { updates: true }),
    await logitsOf(await InferenceSession.create(changed)),
  );
  assert.ok(server.log.reduce((total, { sent }) => total + sent, 0) < 50_000);
});

test('external data is found beside the model, or given', async (t) => {
  const weights = normal(2 * 600 * 500, 1);
  const graphOf = (location) => {
    const graph = new Graph();
    for (const [i, name] of ['a', 'b'].entries()) {
      const entries = { location, offset: String((1 - i) * 1.2e6), length: '1200000' };
      graph.initializers.push({
        1: [600, 500],
        2: 1,
        8: name,
        13: Object.entries(entries).map(([key, value]) => ({ 1: key, 2: value })),
        14: 1,
      });
    }
    return graph.gives(
      graph.op('MatMul', [graph.input(floats([2, 600])), graph.op('Sub', ['a', 'b'])]),
    );
  };
  const graph = graphOf('data/weights.bin');
  const data = new Uint8Array(weights.buffer);
  const externalData = [{ path: './data/weights.bin', data }];
  const given = await graph.runOn(ours, { externalData });
  assert.equal(differenceOf(given, await graph.runOn(peer, { externalData })), undefined);

  const files = {
    '/m.onnx': graph.model(),
    '/data/weights.bin': data,
    '/escapes/m.onnx': graphOf('../data/weights.bin').model(),
  };
  for (const name of ['/m.onnx', '/data/weights.bin'])
    files[`${name}.tpz`] = await compress(files[name], { onWarning() {} });
  const server = await serve(files);
  t.after(server.close);
  for (const name of ['m.onnx', 'm.onnx.tpz']) {
    const session = await InferenceSession.create(`${server.url}/${name}`);
    assert.deepEqual(Object.values(await session.run(graph.feeds))[0].data, given[0].data);
  }
  await assert.rejects(
    InferenceSession.create(`${server.url}/escapes/m.onnx`),
    failure('CORRUPT', /leaves the model's folder/),
  );
  await assert.rejects(
    graph.runOn(ours),
    failure('INVALID_ARGUMENT', /weights\.bin.*externalData/),
  );
  await assert.rejects(
    graph.runOn(ours, { externalData: [{ ...externalData[0], data: data.subarray(9) }] }),
    failure('TRUNCATED', /"a"/),
  );
});

test('local functions, subgraphs and unsorted nodes give what onnxruntime gives', async () => {
  const leaky = new Graph();
  leaky.node('LeakyRelu', [leaky.op('Neg', 'in')], { alpha: { reference: 'slope', type: 1 } }, [
    'out',
  ]);
  const graph = new Graph();
  graph.functions.push({
    1: 'Flip',
    4: 'in',
    5: 'out',
    7: leaky.nodes,
    9: { 2: 21 },
    10: 'local',
    11: attribute('slope', float(0.3)),
  });
  const x = graph.input(floats([3]));
  const flipped = graph.op('local:Flip', graph.op('local:Flip', x), { slope: float(0.1) });

  const body = new Graph();
  const [count, goOn, carried] = [
    tensor('int64', [], [0]),
    tensor('bool', [], [1]),
    floats([3]),
  ].map((value) => body.input(value));
  const branch = (op) => {
    const own = new Graph();
    return own.gives(own.op(op, [carried, flipped]));
  };
  const isEarly = body.op('Less', [count, body.scalar(2, 'int64')]);
  const next = body.op('If', isEarly, { then_branch: branch('Add'), else_branch: branch('Mul') });
  body.gives(body.op('Identity', goOn), next, body.op('Neg', next));
  graph.gives(
    graph.node('Loop', [graph.scalar(4, 'int64'), graph.scalar(1, 'bool'), x], { body }, 2),
  );
  const expected = await graph.runOn(peer);
  graph.nodes.reverse();
  assert.equal(differenceOf(await graph.runOn(ours), expected), undefined);
});

test('sessions and tensors have the names that libraries use', async () => {
  const session = await ours.InferenceSession.create(SAMPLE, {
    executionProviders: ['webgpu', { name: 'wasm' }],
    graphOptimizationLevel: 'all',
    logSeverityLevel: 3,
  });
  assert.deepEqual(session.inputMetadata, [
    { name: 'pictures', isTensor: true, type: 'uint8', shape: ['n', 28, 28] },
  ]);
  assert.deepEqual(
    [session.inputNames, session.outputNames, session.outputMetadata[0].shape],
    [['pictures'], ['logits'], ['n', 10]],
  );
  for (const fetches of [['logits'], { logits: null }]) {
    const { logits } = await session.run(pictures(1), fetches, { logSeverityLevel: 3 });
    assert.deepEqual(
      [logits instanceof Tensor, logits.type, logits.dims, logits.size, logits.location],
      [true, 'float32', [1, 10], 10, 'cpu'],
    );
  }
  const { data, dims } = pictures(1).pictures;
  assert.deepEqual(
    (await session.run({ pictures: new peer.Tensor('uint8', data, dims) })).logits.data,
    await logitsOf(session, 1),
  );
  assert.deepEqual(
    [
      new Tensor('int64', [16000n, 8]).data,
      new Tensor([true]).type,
      new Tensor(new Float32Array(6), [2, 3]).dims,
    ],
    [BigInt64Array.of(16000n, 8n), 'bool', [2, 3]],
  );
  assert.throws(
    () => new Tensor('float32', [1, 2], [3]),
    failure('INVALID_ARGUMENT', /need 3 values/),
  );
  assert.equal(env.versions.web, undefined);
  await assert.rejects(
    InferenceSession.create(SAMPLE, { executionProviders: ['webgpu'] }),
    failure('UNSUPPORTED', /webgpu.*onnxruntime-web/),
  );
  await assert.rejects(
    InferenceSession.create(SAMPLE, { cach: 'models' }),
    failure('INVALID_ARGUMENT', /"cache"/),
  );
  await session.handler.dispose();
  await assert.rejects(session.run(pictures(1)), failure('INVALID_ARGUMENT', /released/));
});

test('a wrong feed names the input and what it takes, and the session goes on', async () => {
  const session = await InferenceSession.create(SAMPLE);
  const wrong = [
    [{}, /"pictures" is missing: it takes uint8 \[n, 28, 28\]/],
    [{ picture: 1 }, /no input "picture": it takes "pictures"/],
    [
      { pictures: floats([1, 28, 28]) },
      /"pictures" takes uint8 \[n, 28, 28\], not float32 \[1, 28, 28\]/,
    ],
    [
      { pictures: tensor('uint8', [28, 28], () => 0) },
      /takes uint8 \[n, 28, 28\], not uint8 \[28, 28\]/,
    ],
    [
      { pictures: { ...pictures(1).pictures, dims: [2, 28, 28] } },
      /"pictures": dims of \[2, 28, 28\] need/,
    ],
    [{ pictures: [1] }, /must be a Tensor/],
  ];
  for (const [feeds, message] of wrong)
    await assert.rejects(session.run(feeds), failure('INVALID_ARGUMENT', message));
  await assert.rejects(
    session.run(pictures(1), ['scores']),
    failure('INVALID_ARGUMENT', /no output "scores"/),
  );
  assert.equal((await logitsOf(session, 3)).length, 30);
  assert.equal((await logitsOf(session, 0)).length, 0);
});

test('halves go in and come out as their bits', async () => {
  const graph = new Graph();
  const [one, third] = [0x3c00, 0x3555];
  graph.gives(
    graph.op('Div', [
      graph.input(tensor('float16', [1], [one])),
      graph.constant(tensor('float16', [], [0x4200])),
    ]),
  );
  assert.deepEqual(
    [...(await graph.runOn(ours))],
    [{ type: 'float16', dims: [1], data: Uint16Array.of(third) }],
  );
});

test('all that the runtime lacks is named at once, by the session and by inspect', async (t) => {
  const graph = new Graph();
  const x = graph.input(floats([1, 1, 4]));
  const doubles = graph.op('Cast', x, { to: TYPES.float64 });
  graph.gives(
    graph.op('Det', x),
    graph.op('Conv', [doubles, doubles]),
    graph.op('Relu', x, { slope: 1 }),
    graph.op('Pad', [x, graph.integers([0, 0])], { mode: 'fold' }),
    graph.op('Cast', x, { to: TYPES.string }),
  );
  const all =
    /operator Det; Conv of float64; Relu with slope; Pad with mode = fold; Cast to string.*onnxruntime-web/;
  await assert.rejects(InferenceSession.create(graph.model()), failure('UNSUPPORTED', all));
  graph.opset = 99;
  await assert.rejects(InferenceSession.create(graph.model()), failure('UNSUPPORTED', /opset 99/));

  const path = scratchFolder(t);
  writeFileSync(path('m.onnx'), graph.model());
  assert.match(cli(['inspect', path('m.onnx')]).out, all);
  const { out } = cli(['compress', SAMPLE.pathname, '--bits', '4', '-o', path('s.onnx.tpz')]);
  assert.match(
    out,
    /It runs on tensorpress\/run\. A visitor downloads 3\d\d\.?\d* kB in all.*InferenceSession\.create\('s\.onnx\.tpz'\)/s,
  );
  assert.equal(JSON.parse(cli(['inspect', path('s.onnx.tpz'), '--json']).out).runtime.runs, true);
  assert.match(
    cli(['run', path('s.onnx.tpz'), '--profile']).out,
    /logits +float32 +1×10.*\nConv +3 .* ms +\d+\.\d%.*5 runs on made-up inputs/s,
  );
});

test('outputs stay valid, however a cache is fed back, branched or changed', async () => {
  const graph = new Graph();
  const [past, fresh] = ['past', 'fresh'].map((name) =>
    graph.input(floats([1, 2, 1, 64]), { name }),
  );
  graph.node('Concat', [past, fresh], { axis: 2 }, ['present']);
  const session = await InferenceSession.create(graph.gives('present').model());
  const step = async (before, value) =>
    (await session.run({ past: before, fresh: tensor('float32', [1, 2, 1, 64], () => value) }))
      .present;
  const assertHolds = ({ data, dims }, values) => {
    assert.deepEqual(dims, [1, 2, values.length, 64]);
    assert.deepEqual(data, tensor('float32', dims, (i) => values[(i >> 6) % values.length]).data);
  };
  const upTo = (end) => Array.from({ length: end }, (_, i) => i);
  const caches = [tensor('float32', [1, 2, 0, 64], [])];
  for (const value of upTo(100)) caches.push(await step(caches.at(-1), value));
  const branches = [
    await step(caches[100], -1),
    await step(caches[100], -2),
    await step(caches[70], -3),
  ];
  const later = await step(branches[2], -4);
  later.data.fill(5);
  assertHolds(await step(later, 6), [...Array(72).fill(5), 6]);
  const last = await step(caches[99], 7);
  await session.release();
  assertHolds(last, [...upTo(99), 7]);
  for (const [i, end] of [100, 100, 70].entries()) assertHolds(branches[i], [...upTo(end), -1 - i]);
  for (const [length, cache] of caches.entries()) assertHolds(cache, upTo(length));
});

test('two threads give the bits of one', async () => {
  const [one, two] = [
    await InferenceSession.create(SAMPLE, { intraOpNumThreads: 1 }),
    await InferenceSession.create(SAMPLE, { intraOpNumThreads: 2 }),
  ];
  const expected = await logitsOf(one, 200);
  for (let run = 0; run < 5; run++) assert.deepEqual(await logitsOf(two, 200), expected);
  await two.release();
});

test('a constant in any of its stored forms', async () => {
  const graph = new Graph();
  const { 9: _, ...head } = tensorMessage(tensor('int32', [2], []), 'listed');
  graph.initializers.push(
    { ...head, 5: [7, -3] },
    { 1: [2], 2: 1, 8: 'floats', 4: [float(0.5), float(2)] },
    { 1: [3], 2: 22, 8: 'nibbles', 9: Uint8Array.of(0xf7, 0x08) },
  );
  graph.gives(
    graph.op('Neg', 'listed'),
    graph.op('Neg', 'floats'),
    graph.op('DequantizeLinear', ['nibbles', graph.scalar(2)]),
  );
  assert.deepEqual(
    (await graph.runOn(ours)).map(({ data }) => [...data]),
    [
      [-7, 3],
      [-0.5, -2],
      [14, -2, -16],
    ],
  );
});
