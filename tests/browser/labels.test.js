// For every target, each label and figure of the demo is compared with the file that it hands over.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compare, decompress, inspect, openModel } from 'tensorpress';
import { correlatedSamples } from '../js/networks.js';
import { initializer, node, onnxModel } from '../js/onnx-builder.js';
import { npy } from '../js/samples.js';
import { normal, transposed } from '../js/support.js';
import { download, give, giveSeveral, idle, page, rowsOf, text } from './demo-page.js';

const weights = normal(128 * 128, 0.1);
const TENSORS = {
  first: weights,
  twin: weights,
  turned: transposed(weights, 128),
  bias: normal(128),
  constant: new Float32Array(128).fill(0.3),
};
const shapeOf = ({ length }) => (length > 128 ? [128, 128] : [128]);
const model = onnxModel({
  shape: ['n', 128],
  nodes: [
    node('MatMul', ['x', 'first'], ['a']),
    node('Add', ['a', 'bias'], ['b']),
    node('MatMul', ['b', 'twin'], ['c']),
    node('MatMul', ['c', 'turned'], ['d']),
    node('Mul', ['d', 'constant'], ['y']),
  ],
  initializers: Object.entries(TENSORS).map(([name, values]) =>
    initializer(name, shapeOf(values), values),
  ),
});
const sizeText = (bytes) => (bytes < 1e3 ? `${bytes} B` : `${(bytes / 1e3).toFixed(1)} kB`);

await idle();
await give('m.onnx', model);
await giveSeveral(
  Object.fromEntries(
    correlatedSamples(32).map(({ x }, i) => [`${i}.npy`, npy(x.data, x.dims.join())]),
  ),
  '#samples',
);

for (const target of ['the original types', 'int8', 'int4', 'float16', 'int4-float16']) {
  test(target, async () => {
    await page.selectOption('#target', target).then(idle);
    const file = readFileSync(await download());
    const restored = await decompress(file);
    const stored = new Map((await inspect(file)).tensors.map((tensor) => [tensor.name, tensor]));
    const differences = new Map((await compare(model, restored)).map((one) => [one.name, one]));
    const share = ((100 * file.length) / model.length).toFixed(1);
    assert.equal(await text('headline'), `${sizeText(file.length)}, ${share}% of the original`);
    assert.equal(await text('download'), `Download m.onnx.tpz (${sizeText(file.length)})`);

    const rows = await rowsOf('tensors');
    assert.equal(rows.length, 5);
    for (const [name, size, bits, label] of rows) {
      const { storedBytes = 0, dtype, snrDb } = stored.get(name) ?? {};
      const difference = differences.get(name);
      assert.deepEqual(
        [size, bits],
        [sizeText(storedBytes), ((8 * storedBytes) / TENSORS[name].length).toFixed(1)],
        name,
      );
      assert.equal(label === 'exact', difference.status === 'exact', `${name}: ${label}`);
      assert.equal(label === 'as its twin', difference.status === 'only in a', name);
      // Codes can't be compared with floats, so there the file's own figure counts.
      if (label.endsWith('dB'))
        assert.ok(
          Math.abs(Number.parseFloat(label) - (dtype.includes('int') ? snrDb : difference.snrDb)) <
            0.1,
          name,
        );
      if (label === 'as float16')
        assert.equal((await (await openModel(restored)).get(name)).dtype, 'float16');

      await page.click(`#tensors button:text-is("${name}")`).then(idle);
      assert.equal(/stored exactly|No error/.test(await text('detail')), label === 'exact', name);
      assert.equal(/Every value is 0\.3\./.test(await text('detail')), name === 'constant');
    }
  });
}
