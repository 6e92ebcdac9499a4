// node examples/accuracy.js sample/fashion.onnx fashion.onnx.tpz
// Runs each version of the sample on its 1,000 labelled pictures.
import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { argmax, openModel } from 'tensorpress';
import { InferenceSession, Tensor } from 'tensorpress/run';

const data = await openModel(
  readFileSync(new URL('../sample/pictures.safetensors', import.meta.url)),
);
const [pictures, labels] = [await data.get('pictures'), await data.get('labels')];

console.log(`\nOn ${labels.size} pictures, with tensorpress/run:`);
for (const path of process.argv.slice(2)) {
  const session = await InferenceSession.create(path);
  const { logits } = await session.run({
    pictures: new Tensor('uint8', pictures.data, pictures.shape),
  });
  const right = argmax(logits, { axis: 1 }).data.filter((answer, i) => answer === labels.data[i]);
  const size = `${Math.round(statSync(path).size / 1000)} kB`;
  console.log(
    `${basename(path).padEnd(18)}${size.padStart(8)}, accuracy ${((100 * right.length) / labels.size).toFixed(1)}%`,
  );
  await session.release();
}
