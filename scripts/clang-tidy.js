// clang-tidy takes seconds for each file, so a file that has passed is checked again only once it,
// a header of ours that it includes, or the rules have changed.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildPreset } from './cmake.js';
import { allPass, cache, root, run } from './shell.js';
import { wasmEnvironment } from './toolchain.js';

const PASSED = join(cache, 'clang-tidy-passed');
const SETTINGS = ['.clang-tidy', 'CMakeLists.txt', 'scripts/clang-tidy.js', 'scripts/toolchain.js'];

const textOf = (path) => readFileSync(join(root, path), 'utf8');

function withIncludes(path, found = new Set()) {
  if (found.has(path)) return found;
  found.add(path);
  for (const [, name] of textOf(path).matchAll(/^#include "(.+)"/gm)) {
    const candidates = [join(dirname(path), name), join('src', name)];
    const header = candidates.find((candidate) => existsSync(join(root, candidate)));
    if (header) withIncludes(header, found);
  }
  return found;
}

/** Whether all of these files pass. */
export function areTidy(files, clangTidy) {
  const version = run(clangTidy, ['--version'], { quiet: true });
  // The bindings exist only in wasm; all else is checked as the native build compiles it.
  const native = buildPreset('native');
  const wasmFlags = run('em++', ['--cflags', '-msimd128'], { env: wasmEnvironment(), quiet: true })
    .trim()
    .split(/\s+/);
  const flagsOf = (file) =>
    file.startsWith('bindings/')
      ? ['--', ...wasmFlags, '-msimd128', '-std=c++20', '-Isrc']
      : ['-p', native];
  mkdirSync(PASSED, { recursive: true });

  return allPass(files, (file) => {
    const inputs = [version, file, ...[...SETTINGS, ...withIncludes(file)].map(textOf)];
    const stamp = join(PASSED, createHash('sha256').update(JSON.stringify(inputs)).digest('hex'));
    if (existsSync(stamp)) return true;
    return new Promise((resolve) =>
      execFile(clangTidy, ['--quiet', file, ...flagsOf(file)], { cwd: root }, (error, out, err) => {
        if (error) console.error(out || err);
        else writeFileSync(stamp, '');
        resolve(!error);
      }),
    );
  });
}
