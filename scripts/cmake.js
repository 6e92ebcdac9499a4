import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root, run, say, timed } from './shell.js';
import {
  compilerCacheEnvironment,
  nativeEnvironment,
  sourceOptions,
  wasmEnvironment,
} from './toolchain.js';

/** Configures and builds a preset of CMakePresets.json, and returns its folder. */
export function buildPreset(preset) {
  const folder = join(root, 'build', preset);
  const tools = preset === 'wasm' ? wasmEnvironment() : nativeEnvironment();
  const env = { ...tools, ...compilerCacheEnvironment() };
  const configure = ['cmake', '--preset', preset, ...sourceOptions()];
  if (!existsSync(join(folder, 'build.ninja'))) {
    say(`compiling the C++ (${preset}); the first time takes a few minutes`);
    const [command, ...args] = preset === 'wasm' ? ['emcmake', ...configure] : configure;
    run(command, args, { env, quiet: true });
  }
  timed(`C++ (${preset})`, () => run('cmake', ['--build', folder], { env, quiet: true }));
  return folder;
}

// node scripts/cmake.js PRESET
if (process.argv[1] === fileURLToPath(import.meta.url))
  say(buildPreset(process.argv[2] ?? 'profile'));
