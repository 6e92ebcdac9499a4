// The optional packages, from the user's project or from beside this one.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { messageOf, unsupported } from '../base/errors.js';

/** The first of `names` that is installed, and how it finds its own packages. */
export function loadPeer(
  names: string[],
  purpose: string,
): { module: object; require: NodeJS.Require } {
  for (const name of names) {
    for (const from of [join(process.cwd(), 'index.js'), import.meta.url]) {
      const require = createRequire(from);
      try {
        require.resolve(name);
      } catch {
        continue;
      }
      try {
        return { module: require(name), require: createRequire(require.resolve(name)) };
      } catch (error) {
        if (name === names.at(-1))
          throw unsupported(`${name} is installed, but does not load: ${messageOf(error)}`);
      }
    }
  }
  throw unsupported(`${purpose} needs a package: run \`npm install --save-dev ${names.at(-1)}\``);
}

/** The build for Node is faster. */
export const loadRuntime = () =>
  loadPeer(['onnxruntime-node', 'onnxruntime-web'], 'running a model').module;
