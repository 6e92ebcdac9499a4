// A model is untrusted input: whatever it holds gives a named error, and the page goes on.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import ours, { InferenceSession, TensorpressError } from 'tensorpress/run';
import { Graph, tensor } from './graph.js';
import { KINDS, randomGraph } from './random-graphs.js';
import { failure, random, runScript } from './support.js';

ours.env.wasm.numThreads = 1;
const floats = (dims) => tensor('float32', dims, (i) => i);

function graphOf(build) {
  const graph = new Graph();
  return graph.gives(build(graph, graph.input(floats([4]), { name: 'x' })));
}

function nested(depth) {
  const graph = new Graph();
  if (depth === 0) return graph.gives(graph.op('Neg', 'x'));
  return graph.gives(
    graph.op('If', graph.scalar(1, 'bool'), {
      then_branch: nested(depth - 1),
      else_branch: nested(0),
    }),
  );
}

/** Each calls the next twice. */
function doublingFunctions(graph, count) {
  for (let i = 0; i < count; i++) {
    const body = new Graph();
    const op = i + 1 < count ? `local:f${i + 1}` : 'Neg';
    body.node(op, [body.op(op, 'in')], {}, ['out']);
    graph.functions.push({ 1: `f${i}`, 4: 'in', 5: 'out', 7: body.nodes, 10: 'local' });
  }
  return graph.op('local:f0', 'x');
}

const REFUSALS = {
  'a cycle': [(g) => g.node('Add', ['x', g.op('Neg', 'y')], {}, ['y']), 'CORRUPT', /cycle/],
  'a name that is not defined': [(g) => g.op('Neg', 'ghost'), 'CORRUPT', /"ghost"/],
  'a name that is defined twice': [(g) => g.node('Neg', ['x'], {}, ['x']), 'CORRUPT', /"x" twice/],
  'a missing input': [(g) => g.op('Add', 'x'), 'CORRUPT', /Add lacks its input 1/],
  'too few bytes': [
    (g) => g.op('Neg', g.constant({ ...floats([4]), dims: [5] }, 'w')),
    'CORRUPT',
    /"w" has 16 bytes/,
  ],
  'an index out of range': [
    (g) => g.op('Gather', ['x', g.integers([4])]),
    'INVALID_ARGUMENT',
    /Gather: the index 4 is out of range/,
  ],
  'shapes that do not match': [
    (g) => g.op('Add', ['x', g.constant(floats([3]))]),
    'INVALID_ARGUMENT',
    /\[4\] and \[3\]/,
  ],
  'weights that are no matrix': [
    (g) => g.op('com.microsoft:Attention', ['x', g.constant(floats([5, 8, 0]))], { num_heads: 1 }),
    'INVALID_ARGUMENT',
    /must be a matrix, not \[5, 8, 0\]/,
  ],
  'an absurd shape': [
    (g) => g.op('Expand', ['x', g.integers([1e6, 1e6, 4])]),
    'LIMIT',
    /too large/,
  ],
  'a lack of memory': [
    (g) => g.op('Exp', g.op('Expand', ['x', g.integers([3e8, 4])])),
    'LIMIT',
    /Exp: .* do not fit/,
  ],
  'too many axes': [
    (g) => g.op('Unsqueeze', ['x', g.integers([0, 1, 2, 3, 4, 5, 6, 7])]),
    'LIMIT',
    /at most 8 axes/,
  ],
  'subgraphs nested too deeply': [
    (g) => g.op('If', g.scalar(1, 'bool'), { then_branch: nested(33), else_branch: nested(0) }),
    'LIMIT',
    /nested/,
  ],
  'functions that expand without measure': [
    (g) => doublingFunctions(g, 30),
    'LIMIT',
    /over 500000 nodes/,
  ],
};

for (const [name, [build, code, message]] of Object.entries(REFUSALS))
  test(name, () => assert.rejects(graphOf(build).runOn(ours), failure(code, message)));

test('what is no model, or only a part of one', async () => {
  const model = graphOf((g) => g.op('Neg', 'x')).model();
  await assert.rejects(
    InferenceSession.create(model.subarray(0, 20)),
    failure('TRUNCATED', /cut off/),
  );
  await assert.rejects(
    InferenceSession.create(new Uint8Array()),
    failure('CORRUPT', /no ONNX model/),
  );
  await assert.rejects(
    InferenceSession.create(Buffer.from('<!doctype html><title>404</title>')),
    failure('CORRUPT', /HTML|web page/),
  );
});

test('a session goes on after a run has failed', async () => {
  const graph = graphOf((g) =>
    g.op('Gather', [g.op('Neg', 'x'), g.input(tensor('int64', [1], [0]), { name: 'at' })]),
  );
  const session = await InferenceSession.create(graph.model());
  const run = (at) => session.run({ x: floats([4]), at: tensor('int64', [1], [at]) });
  await assert.rejects(run(9), failure('INVALID_ARGUMENT'));
  assert.deepEqual(Object.values(await run(3))[0].data, Float32Array.of(-3));
});

test('a Loop without end can be stopped', async () => {
  const body = new Graph();
  const [, goOn, sum] = [tensor('int64', [], [0]), tensor('bool', [], [1]), floats([4])].map(
    (value) => body.input(value),
  );
  body.gives(body.op('Identity', goOn), body.op('Neg', sum));
  const graph = graphOf((g) =>
    g.op('Loop', ['', g.input(tensor('bool', [], [1]), { name: 'goOn' }), 'x'], { body }),
  );
  const session = await InferenceSession.create(graph.model());
  const stop = new AbortController();
  setTimeout(() => stop.abort(new Error('enough')), 20);
  await assert.rejects(session.run(graph.feeds, { signal: stop.signal }), /enough/);
  const options = {};
  setTimeout(() => Object.assign(options, { terminate: true }), 20);
  await assert.rejects(session.run(graph.feeds, options), failure('INVALID_ARGUMENT', /terminate/));
  const outputs = await session.run({ x: floats([4]), goOn: tensor('bool', [], [0]) });
  assert.deepEqual(Object.values(outputs)[0].data, floats([4]).data);
});

test('damaged graphs run, or give a named error', async () => {
  const next = random(3);
  let refused = 0;
  for (const kind of Object.keys(KINDS)) {
    for (let seed = 0; seed < 20; seed++) {
      const graph = randomGraph(kind, seed);
      const model = graph.model();
      // The nodes come first, and most of the rest is weights.
      model[Math.floor(next() * Math.min(model.length, 300))] = Math.floor(next() * 12);
      graph.model = () => model;
      await graph.runOn(ours).catch((error) => {
        // A changed name leaves the test itself without its output.
        assert.ok(
          error instanceof TensorpressError || /destructure/.test(error.message),
          `${kind}, ${seed}: ${error.stack}`,
        );
        refused++;
      });
    }
  }
  assert.ok(refused > 200);
});

test('memory stays level over 10,000 runs with changing shapes, and release gives it back', () => {
  const script = `
    import { InferenceSession } from 'tensorpress/run';
    import { Graph, tensor } from './tests/js/graph.js';
    const memories = [];
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...given) => {
      const instance = await instantiate(...given);
      memories.push(new WeakRef(instance.exports.memory));
      return instance;
    };
    const graph = new Graph();
    const x = graph.input(tensor('float32', [1, 1, 64], () => 0), { name: 'x' });
    const hidden = graph.op('MatMul', [x, graph.constant(tensor('float32', [64, 64], Math.sin))]);
    graph.gives(graph.op('Reshape', [graph.op('Softmax', hidden), graph.op('Shape', x)]), hidden);
    const session = await InferenceSession.create(graph.model(), { intraOpNumThreads: 1 });
    const values = new Float32Array(64 * 200);
    const sizes = [];
    for (let run = 1; run <= 10000; run++) {
      const length = 1 + ((run * 37) % 200);
      await session.run({ x: { type: 'float32', dims: [1, length, 64], data: values.subarray(0, 64 * length) } });
      if (run % 1000 === 0) sizes.push(memories[0].deref().buffer.byteLength);
    }
    await session.release();
    await new Promise((resolve) => setTimeout(resolve));
    gc();
    console.log(JSON.stringify([new Set(sizes).size, sizes[0] < 4e6, memories[0].deref() === undefined, session.inputNames]));`;
  assert.deepEqual(JSON.parse(runScript(script, ['--expose-gc'])), [1, true, true, ['x']]);
});
