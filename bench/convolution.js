import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { conv2d, Tensor } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { launch, openPage } from '../tests/browser/browser.js';
import { hubFile, madeBy, packageFile } from '../tests/interop/resources.js';
import { convError } from '../tests/js/reference-conv.js';
import { serve } from '../tests/js/server.js';
import { normal } from '../tests/js/support.js';
import { raceAll } from './conv-races.js';
import { against, geometricMean, verdict } from './measure.js';
import { loadRuntimes } from './runtimes.js';

const layersOf = (network, target, list) =>
  list.map(([inputs, outputs, size, more]) => ({
    network,
    target,
    inputs,
    outputs,
    size,
    ...more,
  }));
const LAYERS = [
  ...layersOf('ResNet-18', 3, [
    [64, 64, 56],
    [128, 128, 28],
    [256, 256, 14],
    [512, 512, 7],
  ]),
  ...layersOf('VGG-16', 3, [
    [3, 64, 224],
    [64, 64, 224],
    [64, 128, 112],
    [128, 128, 112],
    [128, 256, 56],
    [256, 256, 56],
    [256, 512, 28],
    [512, 512, 28],
    [512, 512, 14],
  ]),
  ...layersOf('ESRGAN', 3, [[64, 64, 128]]),
  ...layersOf('1×1', 1.4, [
    [256, 64, 56, { kernel: 1 }],
    [256, 1024, 14, { kernel: 1 }],
  ]),
  ...layersOf('3×3, stride 2', 1.4, [[64, 128, 56, { stride: 2 }]]),
  ...layersOf('7×7, stride 2', 1.4, [[3, 64, 224, { kernel: 7, stride: 2 }]]),
  ...layersOf('depthwise', 1.4, [
    [144, 144, 56, { groups: 144 }],
    [576, 576, 14, { groups: 576 }],
  ]),
];

function tableOf(engine, { times, peak, gemm, resnet, simd }) {
  const ratios = times.map(({ auto, ort, tfjs }) => Math.min(ort, tfjs) / auto);
  const rows = LAYERS.map(({ network, inputs, outputs, size, target }, i) => {
    const { ort, tfjs, auto, ...choices } = times[i];
    const loss = auto / Math.min(auto, ...Object.values(choices)) - 1;
    return {
      layer: `${network}: ${inputs}→${outputs}, ${size}²`,
      'ours, ms': 1e3 * auto,
      'onnxruntime-web': 1e3 * ort,
      'tfjs-wasm': 1e3 * tfjs,
      ratio: against(ratios[i], inputs > 3 ? target : 1.4),
      'auto over best':
        'direct' in choices ? verdict(`${(100 * loss).toFixed(0)}%`, loss <= 0.1) : '',
    };
  });
  return {
    title: `${engine} (${simd}). The GEMM, copies included, runs at ${(gemm / 1e9).toFixed(1)} GFLOP/s, ${((100 * gemm) / peak).toFixed(0)}% of a peak of ${(peak / 1e9).toFixed(1)} (target: 85%)`,
    rows: [
      ...rows,
      {
        layer: 'geometric mean of the 3×3 layers',
        ratio: against(geometricMean(ratios.filter((_, i) => LAYERS[i].target === 3)), 4),
      },
      {
        layer: 'ResNet-18, picture to top 5',
        'ours, ms': 1e3 * resnet.ours,
        'onnxruntime-web': 1e3 * resnet.ort,
        ratio: against(resnet.ort / resnet.ours, 3.7),
      },
    ],
  };
}

/** Runs `work` in a page that has the peers. */
async function inChromium(read, work) {
  const files = Object.fromEntries(
    ['cat.safetensors', 'model.safetensors', 'resnet18.onnx'].map((name) => [
      `/${name}`,
      read(name),
    ]),
  );
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  const browser = await launch();
  try {
    const page = await openPage(browser, server.url);
    for (const script of [
      'onnxruntime-web/dist/ort.wasm.min.js',
      '@tensorflow/tfjs/dist/tf.min.js',
      '@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.min.js',
    ]) {
      await page.addScriptTag({ url: `/peers/${script}` });
    }
    const results = await page.evaluate(work, LAYERS);
    return [`Chromium ${browser.version().split('.')[0]}`, results];
  } finally {
    await browser.close();
    server.close();
  }
}

/** Runs in the page. */
async function onOneThread(layers) {
  const { ort, tf } = globalThis;
  ort.env.wasm.numThreads = 1;
  tf.enableProdMode();
  tf.wasm.setWasmPaths('/peers/@tensorflow/tfjs-backend-wasm/dist/');
  await tf.setBackend('wasm');
  const { raceAll } = await import('/bench/conv-races.js');
  return raceAll({ ort, tf }, layers, async (name) => (await fetch(name)).arrayBuffer());
}

function errorTable() {
  const input = new Tensor('float32', normal(64 * 24 * 24, 1), [1, 64, 24, 24]);
  const rows = [3, 5, 7].map((kernel) => {
    const weights = new Tensor('float32', normal(16 * 64 * kernel ** 2, 1, 2), [
      16,
      64,
      kernel,
      kernel,
    ]);
    const error = (options) =>
      convError(conv2d(input, weights, options), input, weights, {}).toExponential(0);
    const units = [2, 4, 6, 8]
      .filter((unit) => unit + kernel <= 13)
      .map((unit) => [`unit ${unit}`, error({ unit })]);
    return {
      kernel: `${kernel}×${kernel}`,
      direct: error({ algorithm: 'direct' }),
      ...Object.fromEntries(units),
    };
  });
  return {
    title:
      'Largest error over the largest output, against float64, on 64 channels of normal values',
    rows,
  };
}

export default async function* () {
  const model = await hubFile('timm/resnet18.a1_in1k');
  const folder = madeBy('resnet_peer', model);
  const read = (name) => readFileSync(name === 'model.safetensors' ? model : join(folder, name));
  yield tableOf('Node', await raceAll(await loadRuntimes(), LAYERS, read));
  yield tableOf(...(await inChromium(read, onOneThread)));
  yield errorTable();
}
