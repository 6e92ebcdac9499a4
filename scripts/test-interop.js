// npm run test:interop [-- PATTERN]: real models, real peers, and the package as users install it.
import './build.js';
import { here, pythonPath } from '../tests/interop/resources.js';
import { nodeTest, testsIn } from './node-test.js';
import { fail, installPackages } from './shell.js';
import { ensureChromium, ensureProgram, firefoxPath } from './system-packages.js';

installPackages(here);
pythonPath();
if (!ensureChromium()) fail('these tests need Chromium');
if (!firefoxPath()) ensureProgram('firefox-esr');
if (!firefoxPath()) fail('these tests need Firefox');
const folders = ['tests/interop', 'tests/package', 'tests/frameworks'];
nodeTest(folders.flatMap((folder) => testsIn(folder, process.argv[2])));
