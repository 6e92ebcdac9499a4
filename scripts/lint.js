// npm run lint [-- --fix]: Biome, tsc, Ruff, clang-format and clang-tidy, on all code.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { areTidy } from './clang-tidy.js';
import { fail, installPackages, root, run, timed } from './shell.js';
import { condaPrefix, programsIn, pythonTools } from './toolchain.js';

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
run(ruff, ['check', '--no-cache', ...(fix ? ['--fix'] : [])]);
run(bin('biome'), ['check', '--error-on-warnings', ...(fix ? ['--write'] : [])]);
for (const project of ['.', 'web-demo'])
  run(bin('tsc'), ['-p', project, '--noEmit', '--emitDeclarationOnly', 'false']);
if (fix) process.exit();

const clangTidy = join(clangTools, 'clang-tidy');
if (!(await timed('clang-tidy', () => areTidy(sources('*.cpp'), clangTidy))))
  fail('clang-tidy found problems');
