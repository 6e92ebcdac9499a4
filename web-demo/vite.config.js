import { fileURLToPath } from 'node:url';

const built = (file) => fileURLToPath(new URL(`../dist/${file}`, import.meta.url));

export default {
  base: './',
  resolve: {
    alias: {
      'tensorpress/page': built('page.js'),
      tensorpress: built('index.js'),
      // transformers.js must get the runtime that the page uses.
      'onnxruntime-web/webgpu': 'onnxruntime-web/wasm',
    },
  },
  worker: { format: 'es' },
  optimizeDeps: { exclude: ['onnxruntime-web', '@huggingface/transformers'] },
  server: { fs: { allow: ['..'] } },
  build: { chunkSizeWarningLimit: 1000 },
};
