// Builds, then takes a model through tensorpress and back. Without one, it takes the sample, and runs it too.
import './build.js';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { root, run } from './shell.js';

const [given, ...flags] = process.argv.slice(2);
const model = given
  ? resolve(process.env.INIT_CWD ?? '.', given)
  : join(root, 'sample/fashion.onnx');
const cwd = mkdtempSync(join(tmpdir(), 'tensorpress-'));
process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
const packed = `${basename(model)}.tpz`;

const node = (script, ...args) =>
  run(process.execPath, [join(root, script), ...args], { cwd, stdio: 'inherit' });

function tensorpress(...args) {
  console.log(`\n$ tensorpress ${args.join(' ')}`);
  node('dist/cli.js', ...args);
}

tensorpress('compress', model, '-o', packed, ...(given ? flags : ['--bits', '4']));
tensorpress('verify', packed);
if (!given) node('examples/accuracy.js', model, packed);
