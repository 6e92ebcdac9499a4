// The timings of bench/convolution.js. Runs in Node and in the browser.
import { Conv2d, features, init, openModel, Tensor, topk } from '../dist/index.js';
import { loadResNet18 } from '../examples/resnet18.js';
import { initializer, node, onnxModel } from '../tests/js/onnx-builder.js';
import { race } from './measure.js';

const TURNS = { rounds: 4, turnMs: 20 };
const values = (count) => new Float32Array(count).map((_, i) => Math.sin(i * i));

async function raceLayer(
  { ort, tf },
  { inputs, outputs, size, kernel = 3, stride = 1, groups = 1 },
) {
  const padding = kernel >> 1;
  const weights = new Tensor('float32', values((outputs * inputs * kernel * kernel) / groups), [
    outputs,
    inputs / groups,
    kernel,
    kernel,
  ]);
  const data = values(inputs * size * size);
  const [nchw, nhwc] = [
    [1, inputs, size, size],
    [1, size, size, inputs],
  ];
  const nodes = [
    node('Conv', ['x', 'w'], ['y'], {
      pads: Array(4).fill(padding),
      strides: [stride, stride],
      group: groups,
    }),
  ];
  const session = await ort.InferenceSession.create(
    onnxModel({
      shape: nchw,
      nodes,
      initializers: [initializer('w', [...weights.shape], weights.data)],
    }),
  );
  const filter = tf.tensor(weights.data, [kernel, kernel, inputs, groups > 1 ? 1 : outputs]);
  const contenders = {
    ort: () => session.run({ x: new ort.Tensor('float32', data, nchw) }),
    tfjs: () =>
      tf.tidy(
        () =>
          void tf[groups > 1 ? 'depthwiseConv2d' : 'conv2d'](
            tf.tensor(data, nhwc),
            filter,
            stride,
            padding,
          ).dataSync(),
      ),
  };
  const choices =
    kernel === 3 && stride === 1 && groups === 1
      ? {
          direct: { algorithm: 'direct' },
          'F(2)': { unit: 2 },
          'F(4)': { unit: 4 },
          'F(6)': { unit: 6 },
        }
      : {};
  const layers = Object.entries({ auto: {}, ...choices }).map(([name, choice]) => {
    const layer = new Conv2d(weights, { padding, stride, groups, layout: 'nhwc', ...choice });
    contenders[name] = () => layer.run(new Tensor('float32', data, nhwc));
    return layer;
  });
  const time = await race(contenders, TURNS);
  for (const owner of [...layers, filter]) owner.dispose();
  await session.release();
  return time;
}

/** A loop of twelve independent chains on registers, as fast as this engine multiplies and adds. */
function peakKernel(relaxed) {
  const simd = (...code) => [253, ...code];
  const step = (i) =>
    relaxed
      ? [32, 13, 32, 13, 32, i, ...simd(133, 2), 33, i]
      : [32, i, 32, 13, ...simd(i % 2 ? 230 : 228, 1), 33, i];
  const chains = Array.from({ length: 12 }, (_, i) => i + 1);
  const seed = (i) => [65, 0, ...simd(0, 4, i * 4), 33, i];
  const body = [
    1,
    13,
    123,
    ...[...chains, 13].flatMap(seed),
    3,
    64,
    ...chains.flatMap(step),
    ...chains.flatMap(step),
    32,
    0,
    65,
    1,
    107,
    34,
    0,
    13,
    0,
    11,
    ...chains.flatMap((i) => [65, 0, 32, i, ...simd(11, 4, i * 4)]),
    11,
  ];
  const sized = (bytes) => [(bytes.length & 127) | 128, bytes.length >> 7, ...bytes];
  const head = [
    0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 127, 0, 3, 2, 1, 0, 5, 3, 1, 0, 1, 7, 5, 1, 1, 102,
    0, 0,
  ];
  const { f } = new WebAssembly.Instance(
    new WebAssembly.Module(Uint8Array.from([...head, 10, ...sized([1, ...sized(body)])])),
  ).exports;
  return { run: () => f(1e5), flops: 1e5 * 24 * (relaxed ? 8 : 4) };
}

async function raceGemm() {
  const peak = peakKernel(features().simd === 'relaxed');
  const layer = new Conv2d(new Tensor('float32', values(512 * 512), [512, 512, 1, 1]), {
    layout: 'nhwc',
  });
  const input = new Tensor('float32', values(256 * 512), [1, 16, 16, 512]);
  const out = layer.run(input);
  const time = await race({ peak: peak.run, gemm: () => layer.run(input, { out }) });
  return { peak: peak.flops / time.peak, gemm: (2 * 256 * 512 * 512) / time.gemm };
}

export async function raceResNet({ ort }, read, threads) {
  const cat = await openModel(await read('cat.safetensors'));
  const [nchw, nhwc] = [await cat.get('nchw'), await cat.get('nhwc')];
  const resnet = await loadResNet18(await read('model.safetensors'));
  const session = await ort.InferenceSession.create(await read('resnet18.onnx'));
  const theirs = async () =>
    topk(
      Object.values(await session.run({ x: new ort.Tensor('float32', nchw.data, nchw.shape) }))[0],
      5,
    );
  const onThreads = async () => topk(await resnet(nhwc, threads), 5);
  const contenders = { ours: () => topk(resnet(nhwc), 5), ort: theirs };
  // Idle threads spin for a while, so each turn must be long enough to outlast the other's.
  return race({ ...contenders, ...(threads && { onThreads }) }, { turnMs: 400 });
}

export async function raceAll(runtimes, layers, read) {
  await init();
  const times = [];
  for (const layer of layers) times.push(await raceLayer(runtimes, layer));
  return { times, ...(await raceGemm()), resnet: await raceResNet(runtimes, read), ...features() };
}
