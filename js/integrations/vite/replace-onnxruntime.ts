import { fileURLToPath } from 'node:url';
import type { Plugin } from 'vite';

/** Makes the app and its libraries get tensorpress/run wherever they import onnxruntime-web. */
export function replaceOnnxruntime(): Plugin {
  // A path, as a library's own folder may not see this package. An alias holds in workers too.
  const replacement = fileURLToPath(new URL('run.js', import.meta.url));
  return {
    name: 'tensorpress:replace-onnxruntime',
    config: () => ({ resolve: { alias: [{ find: /^onnxruntime-web(\/.*)?$/, replacement }] } }),
  };
}
