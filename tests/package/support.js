import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/shell.js';
import { blocksOf } from '../js/manual.js';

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

/** The alias of docs/runtime.md. */
export const ALIAS = new Function(
  `${blocksOf('docs/runtime.md', 'js').find((code) => code.startsWith('const alias'))} return alias;`,
)();

/** The files of a built site that hold some of onnxruntime-web. */
export const onnxruntimeFilesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter(
    (path) =>
      /ort-wasm/.test(path) ||
      (/\.m?js$/.test(path) &&
        readFileSync(join(folder, path), 'utf8').includes('_OrtCreateSession')),
  );

/** A project that has installed the tarball, removed when this process ends. */
export function freshProject() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorpress-project-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const tarball = pack(folder);
  installInto(folder, tarball);
  return { folder, tarball, dist: join(folder, 'node_modules/tensorpress/dist') };
}
