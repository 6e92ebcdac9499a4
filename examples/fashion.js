// The bundled sample, sample/fashion.safetensors, run with tensorpress's layers.
import { chain, conv2d, linear, maxPool2d, openModel, Tensor } from 'tensorpress';

/** Takes the model, plain or .tpz, and returns a function from uint8 [n, 28, 28] to logits. */
export async function loadClassifier(source) {
  const model = await openModel(source);
  const layer = async (name) => [
    await model.get(`${name}.weight`),
    await model.get(`${name}.bias`),
  ];
  const [conv1, conv2, conv3, [hidden, hiddenBias], [last, lastBias]] = await Promise.all(
    ['conv1', 'conv2', 'conv3', 'fc1', 'fc2'].map(layer),
  );
  await model.close();
  return (pictures) =>
    chain(() => {
      let x = new Tensor(
        'float32',
        Float32Array.from(pictures.data, (byte) => byte / 255),
      ).reshape([-1, 1, 28, 28]);
      for (const [weights, bias] of [conv1, conv2, conv3])
        x = maxPool2d(conv2d(x, weights, { bias, padding: 1, activation: 'relu' }), { kernel: 2 });
      return linear(
        linear(x.reshape([x.shape[0], -1]), hidden, { bias: hiddenBias, activation: 'relu' }),
        last,
        { bias: lastBias },
      );
    });
}
