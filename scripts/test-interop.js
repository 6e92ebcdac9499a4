// Real models, real peers, and the package as users install it.
import './build.js';
import { here, pythonPath } from '../tests/interop/resources.js';
import { nodeTest } from './node-test.js';
import { fail, installPackages } from './shell.js';
import { ensureChromium } from './system-packages.js';

installPackages(here);
pythonPath();
if (!ensureChromium()) fail('these tests need Chromium');
nodeTest(['tests/interop', 'tests/package'], ['--test-concurrency=2']);
