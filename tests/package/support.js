import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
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

/** A project that has installed the tarball, removed when this process ends. */
export function freshProject() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorpress-project-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const tarball = pack(folder);
  installInto(folder, tarball);
  return { folder, tarball, dist: join(folder, 'node_modules/tensorpress/dist') };
}
