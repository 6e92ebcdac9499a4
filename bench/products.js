// The runtime's matrix products against the processor's peak, through session.run.
import { inPlainPage } from './plain-page.js';

/** Runs in the page. */
async function raceProducts() {
  const [{ InferenceSession }, { Graph, tensor }, { race }, { peakKernel }] = await Promise.all(
    ['/dist/run.js', '/tests/js/graph.js', '/bench/measure.js', '/bench/peak.js'].map(
      (path) => import(path),
    ),
  );
  const [K, N] = [1536, 576];
  const values = (type, dims, size) => tensor(type, dims, (i) => size * Math.sin(i * i));
  const floats = (g, x) => g.op('MatMul', [x, g.constant(values('float32', [K, N], 1))]);
  const bytes = (g, x) =>
    g.op('com.microsoft:DynamicQuantizeMatMul', [
      x,
      g.constant(values('int8', [K, N], 60)),
      g.scalar(0.01),
    ]);
  const shorts = (g, x) =>
    g.op('MatMul', [
      x,
      g.op('DequantizeLinear', [g.constant(values('int8', [K, N], 127)), g.scalar(0.01)]),
    ]);
  const nibbles = (g, x) =>
    g.op(
      'com.microsoft:MatMulNBits',
      [
        x,
        g.constant(values('uint8', [N, K / 32, 16], 255)),
        g.constant(values('float32', [N, K / 32], 1)),
      ],
      { K, N, bits: 4, block_size: 32, accuracy_level: 4 },
    );
  const rows = [];
  for (const [kernel, build, kind] of [
    ['floats', floats, 'fused floats'],
    ['int8 weights, 8-bit inputs', bytes, 'bytes'],
    ['int8 weights, 16-bit inputs', shorts, '16 bits'],
    ['int4 weights, 8-bit inputs', nibbles, 'bytes'],
  ]) {
    const graph = new Graph();
    graph.gives(build(graph, graph.input(values('float32', [1, K], 1), { name: 'x' })));
    const session = await InferenceSession.create(graph.model());
    const runOn = (count) => {
      const x = values('float32', [count, K], 1);
      return async () => Object.values(await session.run({ x }))[0].data;
    };
    const peak = peakKernel(kind);
    const time = await race({ peak: peak.run, 128: runOn(128), 1: runOn(1) }, { rounds: 10 });
    const most = peak.multiplyAdds / time.peak;
    const shareOf = (count) => `${Math.round((100 * count * K * N) / time[count] / most)}%`;
    rows.push({
      kernel,
      'peak, billions a second': Math.round(most / 1e9),
      '128 rows': shareOf(128),
      'one row': shareOf(1),
    });
  }
  return { rows };
}

export const products = async ({ server }) => ({
  title: "A product with 1,536 × 576 weights, as a share of the processor's peak of multiply-adds",
  rows: (await inPlainPage(server, raceProducts)).rows,
});
