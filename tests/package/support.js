import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/shell.js';

export const npm = (args, cwd, env) =>
  execFileSync('npm', args, {
    cwd,
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: 'pipe',
  });

/** Packs what is in dist/, and returns the tarball's path. */
export function pack(folder) {
  const [{ filename }] = JSON.parse(
    npm(['pack', '--json', '--ignore-scripts', '--pack-destination', folder], root),
  );
  return join(folder, filename);
}

export function installInto(folder, specifier, env) {
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  npm(['install', specifier], folder, env);
}
