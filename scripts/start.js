// Builds, then takes a model through tensorpress and back.
import './build.js';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { root, run } from './shell.js';

const [given, ...flags] = process.argv.slice(2);
const model = given
  ? resolve(process.env.INIT_CWD ?? '.', given)
  : join(root, 'sample/fashion.safetensors');
const cwd = mkdtempSync(join(tmpdir(), 'tensorpress-'));
process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
const packed = `${basename(model)}.tpz`;

function tensorpress(...args) {
  console.log(`\n$ tensorpress ${args.join(' ')}`);
  run(process.execPath, [join(root, 'dist/cli.js'), ...args], { cwd, stdio: 'inherit' });
}

tensorpress('compress', model, '-o', packed, ...flags);
if (!given) tensorpress('inspect', packed);
tensorpress('verify', packed);
