// npm run lint [-- --fix]: Biome, tsc, Ruff, clang-format and clang-tidy, on all code.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildPreset } from './cmake.js';
import { allPass, fail, installPackages, root, run } from './shell.js';
import { condaPrefix, programsIn, pythonTools, wasmEnvironment } from './toolchain.js';

const fix = process.argv.includes('--fix');
if (!['dist/types', 'build/wasm'].every((folder) => existsSync(join(root, folder))))
  await import('./build.js');
installPackages();
installPackages(join(root, 'web-demo'));
const bin = (name) => join(root, 'node_modules/.bin', name);
const sources = (...patterns) =>
  run('git', ['ls-files', '--cached', '--others', '--exclude-standard', ...patterns], {
    quiet: true,
  })
    .split('\n')
    .filter((path) => path && existsSync(join(root, path)));

const prefix = condaPrefix('clang-tools', ['clang-tools=21', 'clang=21']);
const clangTools = prefix
  ? programsIn(prefix)
  : pythonTools('clang-tools', ['clang-format==21.*', 'clang-tidy==21.*']);
const ruff = join(pythonTools('ruff', ['ruff==0.17.8']), 'ruff');

run(join(clangTools, 'clang-format'), [
  ...(fix ? ['-i'] : ['--dry-run', '-Werror']),
  ...sources('*.cpp', '*.h'),
]);
run(ruff, ['format', ...(fix ? [] : ['--check']), ...sources('*.py')]);
run(ruff, ['check', ...(fix ? ['--fix'] : [])]);
run(bin('biome'), ['check', '--error-on-warnings', ...(fix ? ['--write'] : [])]);
for (const project of ['.', 'web-demo'])
  run(bin('tsc'), ['-p', project, '--noEmit', '--emitDeclarationOnly', 'false']);
if (fix) process.exit();

// The bindings exist only in wasm; all else is checked as the native build compiles it.
const native = buildPreset('native');
const wasmFlags = run('em++', ['--cflags', '-msimd128'], { env: wasmEnvironment(), quiet: true })
  .trim()
  .split(/\s+/);
function isTidy(file) {
  const flags = file.startsWith('bindings/')
    ? ['--', ...wasmFlags, '-msimd128', '-std=c++20', '-Isrc']
    : ['-p', native];
  return new Promise((resolve) =>
    execFile(
      join(clangTools, 'clang-tidy'),
      ['--quiet', file, ...flags],
      { cwd: root },
      (error, stdout, stderr) => {
        if (error) console.error(stdout || stderr);
        resolve(!error);
      },
    ),
  );
}
if (!(await allPass(sources('*.cpp'), isTidy))) fail('clang-tidy found problems');
