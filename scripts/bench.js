import './build.js';
import { join } from 'node:path';
import { installPackages, root, run } from './shell.js';
import { ensureChromium, ensureProgram } from './system-packages.js';

installPackages(join(root, 'tests/interop'));
ensureChromium();
ensureProgram('espeak-ng');
run(process.execPath, ['--expose-gc', 'bench/main.js', ...process.argv.slice(2)], {
  stdio: 'inherit',
});
