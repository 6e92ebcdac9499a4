// Every test that needs no downloaded model.
import './build.js';
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { nodeTest } from './node-test.js';
import { installPackages, root, run, say } from './shell.js';
import { ensureChromium } from './system-packages.js';

run(join(buildPreset('native'), 'tests/cpp/tests'), [], { stdio: 'inherit' });
run(process.execPath, ['scripts/api-report.js', '--check']);
const hasBrowser = ensureChromium();
if (hasBrowser) installPackages(join(root, 'web-demo'));
nodeTest(hasBrowser ? ['tests/js', 'tests/browser'] : ['tests/js']);
if (!hasBrowser)
  say('left out: the tests in tests/browser, as Chromium could not be found or installed');
