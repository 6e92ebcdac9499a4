// Serves the demo. `npm run demo -- build` writes the static site to web-demo/dist.
import './build.js';
import { join } from 'node:path';
import { installPackages, root, run } from './shell.js';

const cwd = join(root, 'web-demo');
installPackages(cwd);
run(join(root, 'node_modules/.bin/vite'), process.argv.slice(2), { cwd, stdio: 'inherit' });
