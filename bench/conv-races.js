// The timings of bench/convolution.js. Runs in Node and in the browser.
import { Conv2d, features, init, openModel, Tensor, topk } from '../dist/index.js';
import { loadResNet18 } from '../examples/resnet18.js';
import { initializer, node, onnxModel } from '../tests/js/onnx-builder.js';
import { race } from './measure.js';
import { peakKernel } from './peak.js';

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

async function raceGemm() {
  const peak = peakKernel(features().simd === 'relaxed' ? 'fused floats' : 'floats');
  const layer = new Conv2d(new Tensor('float32', values(512 * 512), [512, 512, 1, 1]), {
    layout: 'nhwc',
  });
  const input = new Tensor('float32', values(256 * 512), [1, 16, 16, 512]);
  const out = layer.run(input);
  const time = await race({ peak: peak.run, gemm: () => layer.run(input, { out }) });
  return { peak: (2 * peak.multiplyAdds) / time.peak, gemm: (2 * 256 * 512 * 512) / time.gemm };
}

async function raceResNet({ ort }, read) {
  const cat = await openModel(await read('cat.safetensors'));
  const [nchw, nhwc] = [await cat.get('nchw'), await cat.get('nhwc')];
  const resnet = await loadResNet18(await read('model.safetensors'));
  const session = await ort.InferenceSession.create(await read('resnet18.onnx'));
  const theirs = async () =>
    topk(
      Object.values(await session.run({ x: new ort.Tensor('float32', nchw.data, nchw.shape) }))[0],
      5,
    );
  return race({ ours: () => topk(resnet(nhwc), 5), ort: theirs });
}

export async function raceAll(runtimes, layers, read) {
  await init();
  const times = [];
  for (const layer of layers) times.push(await raceLayer(runtimes, layer));
  return { times, ...(await raceGemm()), resnet: await raceResNet(runtimes, read), ...features() };
}
