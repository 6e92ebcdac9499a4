import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { manual } from './manual-plugin.js';

const built = (file) => fileURLToPath(new URL(`../dist/${file}`, import.meta.url));

const onnxruntimeBytes = ['ort.wasm.bundle.min.mjs', 'ort-wasm-simd-threaded.wasm']
  .map((file) =>
    readFileSync(new URL(`node_modules/onnxruntime-web/dist/${file}`, import.meta.url)),
  )
  .reduce((total, bytes) => total + gzipSync(bytes).length, 0);

export default {
  base: './',
  plugins: [manual()],
  define: { ONNXRUNTIME_BYTES: onnxruntimeBytes },
  resolve: {
    alias: {
      'tensorpress/page': built('page.js'),
      'tensorpress/run': built('run.js'),
      tensorpress: built('index.js'),
      // As transformers.js imports it.
      'onnxruntime-web/webgpu': built('run.js'),
    },
  },
  worker: { format: 'es' },
  optimizeDeps: { exclude: ['onnxruntime-web', '@huggingface/transformers'] },
  server: { fs: { allow: ['..'] } },
  build: { chunkSizeWarningLimit: 1000 },
};
