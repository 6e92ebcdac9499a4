// Installs what is missing, compiles what changed, and writes dist/.
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { installPackages, root, run } from './shell.js';

installPackages();
const compiled = join(buildPreset('wasm'), 'bindings');
const { bundle } = await import('./bundle.js');
await bundle(compiled);
run(join(root, 'node_modules/.bin/tsc'), []);
