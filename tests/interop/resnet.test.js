import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Conv2d, compress, decompress, openModel, Tensor } from '../../dist/index.js';
import { foldedWeights, loadResNet18 } from '../../examples/resnet18.js';
import { root } from '../../scripts/shell.js';
import { convError } from '../js/reference-conv.js';
import { normal, scratchFolder } from '../js/support.js';
import { hubFile, madeBy, python } from './resources.js';

const modelPath = await hubFile('timm/resnet18.a1_in1k');
const folder = madeBy('resnet_peer', modelPath);
const packed = await compress(readFileSync(modelPath));

test("ResNet-18's logits are PyTorch's, and the example sees a cat", async (t) => {
  const cat = await openModel(readFileSync(join(folder, 'cat.safetensors')));
  const [ours, theirs] = [
    (await loadResNet18(packed))(await cat.get('nhwc')).data,
    (await cat.get('logits')).data,
  ];
  const error = Math.max(...theirs.map((value, i) => Math.abs(value - ours[i])));
  t.diagnostic(`largest difference: ${error}`);
  assert.ok(error < 1e-3);
  const path = scratchFolder(t);
  writeFileSync(path('resnet.tpz'), packed);
  assert.match(
    String(
      execFileSync(process.execPath, [
        join(root, 'examples/classify.js'),
        path('resnet.tpz'),
        join(folder, 'cat.ppm'),
      ]),
    ),
    /^class 28[1-5]: /,
  );
});

test("on ResNet's real weights, the error stays under 1e-4 of the largest output", async () => {
  const model = await openModel(packed);
  for (const [stage, size] of [
    [1, 56],
    [2, 28],
    [3, 14],
    [4, 7],
  ]) {
    const { weights, bias } = await foldedWeights(
      model,
      `layer${stage}.1.conv2`,
      `layer${stage}.1.bn2`,
    );
    const input = new Tensor('float32', normal(weights.shape[1] * size * size, 1).map(Math.abs), [
      1,
      weights.shape[1],
      size,
      size,
    ]);
    const options = { bias, padding: [1, 1] };
    assert.ok(convError(new Conv2d(weights, options).run(input), input, weights, options) < 1e-4);
  }
});

test("the manual's PyTorch hook writes statistics that cut the error on other photographs", async (t) => {
  const path = scratchFolder(t);
  const script = new URL('python/hooked_resnet.py', import.meta.url);
  python(script, 'calibrate', modelPath, path('statistics'));
  const ways = { dataFree: undefined, calibrated: readFileSync(path('statistics')) };
  for (const [name, statistics] of Object.entries(ways)) {
    const lossy = await compress(readFileSync(modelPath), { bits: 3, statistics });
    writeFileSync(path(name), await decompress(lossy));
  }
  const [dataFree, calibrated] = python(
    script,
    'judge',
    modelPath,
    path('dataFree'),
    path('calibrated'),
  );
  t.diagnostic(`KL: ${calibrated}, and ${dataFree} without statistics`);
  assert.ok(calibrated < 0.8 * dataFree);
});
