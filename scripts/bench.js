import './build.js';
import { join } from 'node:path';
import { installPackages, root, run } from './shell.js';

installPackages(join(root, 'tests/interop'));
run(process.execPath, ['--expose-gc', 'bench/main.js', ...process.argv.slice(2)], {
  stdio: 'inherit',
});
