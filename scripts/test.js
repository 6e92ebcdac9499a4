// npm test [-- PATTERN]: every test that needs no downloaded model, or the files that match.
import './build.js';
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { nodeTest, testsIn } from './node-test.js';
import { fail, installPackages, root, run, say, timed } from './shell.js';
import { ensureChromium } from './system-packages.js';

const [pattern] = process.argv.slice(2);
if (!pattern || 'cpp'.match(pattern)) {
  const program = join(buildPreset('native'), 'tests/cpp/tests');
  timed('Catch2', () => run(program, [], { stdio: 'inherit' }));
}
if (!pattern) run(process.execPath, ['scripts/api-report.js', '--check']);
const [inNode, inBrowser] = ['tests/js', 'tests/browser'].map((folder) => testsIn(folder, pattern));
if (inNode.length + inBrowser.length === 0 && !'cpp'.match(pattern))
  fail(`no test file matches ${pattern}`);
const hasBrowser = inBrowser.length > 0 && ensureChromium();
if (hasBrowser) installPackages(join(root, 'web-demo'));
timed('tests in Node and Chromium', () =>
  nodeTest(hasBrowser ? [...inNode, ...inBrowser] : inNode),
);
if (inBrowser.length > 0 && !hasBrowser)
  say('left out: the tests in tests/browser, as Chromium could not be found or installed');
