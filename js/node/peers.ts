// The optional packages, from the user's project or from beside this one.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { messageOf, unsupported } from '../base/errors.js';

interface Peer {
  module: object;
  /** How it finds its own packages. */
  require: NodeJS.Require;
}

/** The first of `names` that is installed. */
function findPeer(names: string[]): Peer | undefined {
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
  return undefined;
}

export function loadPeer(name: string, purpose: string): Peer {
  const peer = findPeer([name]);
  if (peer) return peer;
  throw unsupported(`${purpose} needs a package: run \`npm install --save-dev ${name}\``);
}

/** A project that has onnxruntime may ship it, and so is judged by it. Its build for Node is faster. */
export const installedRuntime = () => findPeer(['onnxruntime-node', 'onnxruntime-web'])?.module;
