import { fileURLToPath } from 'node:url';

export default {
  base: './',
  resolve: { alias: { tensorpress: fileURLToPath(new URL('../dist/index.js', import.meta.url)) } },
  worker: { format: 'es' },
  optimizeDeps: { exclude: ['onnxruntime-web'] },
  server: { fs: { allow: ['..'] } },
  build: { chunkSizeWarningLimit: 1000 },
};
