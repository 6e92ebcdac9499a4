import { importPeer } from '../tests/interop/resources.js';

/** onnxruntime-web and TF.js, each on its wasm SIMD backend with one thread. */
export async function loadRuntimes() {
  const ort = await importPeer('onnxruntime-web');
  ort.env.wasm.numThreads = 1;
  const tf = await importPeer('@tensorflow/tfjs');
  await importPeer('@tensorflow/tfjs-backend-wasm');
  tf.enableProdMode();
  await tf.setBackend('wasm');
  return { ort, tf };
}
