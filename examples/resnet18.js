// ResNet-18 from tensorpress's layers, with the weights of timm/resnet18.a1_in1k.
import {
  add,
  avgPool2d,
  Conv2d,
  chain,
  linear,
  maxPool2d,
  openModel,
  Tensor,
} from '../dist/index.js';

const EPSILON = 1e-5;
const layout = 'nhwc';

/** A batch norm only scales and shifts each channel, so it fits into the convolution before it. */
export async function foldedWeights(model, conv, norm) {
  const weights = await model.get(`${conv}.weight`);
  const [gain, shift, mean, variance] = await Promise.all(
    ['weight', 'bias', 'running_mean', 'running_var'].map(
      async (name) => (await model.get(`${norm}.${name}`)).data,
    ),
  );
  const scale = gain.map((value, i) => value / Math.sqrt(variance[i] + EPSILON));
  const perChannel = weights.size / scale.length;
  return {
    weights: new Tensor(
      'float32',
      weights.data.map((value, i) => value * scale[Math.floor(i / perChannel)]),
      weights.shape,
    ),
    bias: shift.map((value, i) => value - mean[i] * scale[i]),
  };
}

/** Takes the model, plain or .tpz, and returns a function from [n, 224, 224, 3] to logits. */
export async function loadResNet18(source) {
  const model = await openModel(source);
  const layer = async (conv, norm, stride, activation) => {
    const { weights, bias } = await foldedWeights(model, conv, norm);
    return new Conv2d(weights, {
      bias,
      stride,
      activation,
      layout,
      padding: weights.shape[2] >> 1,
    });
  };
  const stem = await layer('conv1', 'bn1', 2, 'relu');
  const blocks = [];
  for (const name of ['1.0', '1.1', '2.0', '2.1', '3.0', '3.1', '4.0', '4.1'].map(
    (id) => `layer${id}`,
  )) {
    const shrinks = model.names.includes(`${name}.downsample.0.weight`);
    blocks.push({
      first: await layer(`${name}.conv1`, `${name}.bn1`, shrinks ? 2 : 1, 'relu'),
      second: await layer(`${name}.conv2`, `${name}.bn2`, 1),
      shortcut: shrinks
        ? await layer(`${name}.downsample.0`, `${name}.downsample.1`, 2)
        : undefined,
    });
  }
  const [weights, bias] = [await model.get('fc.weight'), await model.get('fc.bias')];
  await model.close();

  function layers(pictures) {
    let x = maxPool2d(stem.run(pictures), { kernel: 3, stride: 2, padding: 1, layout });
    for (const { first, second, shortcut } of blocks) {
      x = add(second.run(first.run(x)), shortcut?.run(x) ?? x, { activation: 'relu' });
    }
    const features = avgPool2d(x, { kernel: x.shape.slice(1, 3), layout });
    return linear(features.reshape([-1, 512]), weights, { bias });
  }
  return (pictures) => chain(() => layers(pictures));
}
