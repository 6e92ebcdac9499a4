// Layers on several threads against the same on one. Also runs in the browser.
import { add, Conv2d, chain, chainAsync, init, maxPool2d, Tensor } from '../../dist/index.js';

await init();

export const waves = (shape, seed = 1) =>
  new Tensor(
    'float32',
    new Float32Array(shape.reduce((a, b) => a * b)).map((_, i) => Math.sin(seed * i * i)),
    shape,
  );

export function sameBits(a, b) {
  const [x, y] = [a, b].map(
    ({ data }) => new Uint32Array(data.buffer, data.byteOffset, data.length),
  );
  return String(a.shape) === String(b.shape) && x.every((bits, i) => bits === y[i]);
}

/** Its layers are cut by rows, and by channels. */
export function network() {
  const options = { padding: 1, layout: 'nhwc', activation: 'relu' };
  const [wide, down, deep] = [
    new Conv2d(waves([32, 32, 3, 3]), options),
    new Conv2d(waves([256, 32, 3, 3], 2), { ...options, stride: 2 }),
    new Conv2d(waves([256, 256, 3, 3], 3), { ...options, bias: waves([256]) }),
  ];
  const picture = waves([1, 72, 72, 32], 4);
  return () => {
    const pooled = maxPool2d(add(wide.run(picture), picture), { kernel: 2, layout: 'nhwc' });
    return deep.run(down.run(pooled));
  };
}

/** How many workers were given the memory and answered, and whether each result was right. Call it first. */
export async function watchWorkers(Worker, threads = 2) {
  const { postMessage } = Worker.prototype;
  const answers = [];
  Worker.prototype.postMessage = function (message, ...rest) {
    if (message.memory)
      answers.push(
        new Promise((resolve) =>
          (this.once ?? this.addEventListener).call(this, 'message', resolve),
        ),
      );
    return postMessage.call(this, message, ...rest);
  };
  const layers = network();
  const expected = chain(layers);
  let isRight = true;
  // Node's workers do not keep it alive.
  const alive = setInterval(() => {}, 100);
  for (let run = 0; run < 5; run++) {
    isRight &&= sameBits(await chainAsync(layers, { threads }), expected);
    await Promise.all(answers);
  }
  clearInterval(alive);
  Worker.prototype.postMessage = postMessage;
  return { workers: answers.length, isRight };
}
