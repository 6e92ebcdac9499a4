import { spawnSync } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { availableParallelism, homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const cache =
  process.env.TENSORPRESS_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tensorpress');
export const isWindows = process.platform === 'win32';
export const inCi = process.env.CI === 'true';

/** Progress goes to stderr, which leaves stdout to `npm pack --json` and `npm run bench -- --json`. */
export const say = (message) => console.error(`tensorpress: ${message}`);

export function fail(message) {
  say(message);
  process.exit(1);
}

/** On Windows, npm and its like are .cmd files, which only a shell can start. */
export function spawn(command, args, options) {
  if (!isWindows || /\.exe$/i.test(command)) return spawnSync(command, args, options);
  const quoted = (text) => (/^[\w./=@:-]+$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`);
  return spawnSync([command, ...args].map(quoted).join(' '), { ...options, shell: true });
}

/** Runs a command in the checkout, and ends this process if it fails. `quiet` shows only failures. `onFailure` may throw instead. */
export function run(command, args, { quiet = false, onFailure = fail, ...options } = {}) {
  const stdio = quiet ? 'pipe' : ['ignore', 2, 2];
  const result = spawn(command, args, { cwd: root, stdio, maxBuffer: 2 ** 28, ...options });
  if (result.status === 0) return String(result.stdout ?? '');
  process.stderr.write(`${result.stdout ?? ''}${result.stderr ?? ''}`);
  onFailure(`${command} ${args[0] ?? ''} failed${result.error ? `: ${result.error.message}` : ''}`);
}

/** Runs one stage of a script, and prints its time if that is a second or more. */
export function timed(stage, work) {
  const start = performance.now();
  const print = () => {
    const seconds = Math.round((performance.now() - start) / 1000);
    if (seconds > 0) say(`${stage}: ${seconds} s`);
  };
  const result = work();
  if (result instanceof Promise) return result.finally(print);
  print();
  return result;
}

/** Runs `check` on every item, one to a core, and returns whether all passed. */
export async function allPass(items, check) {
  const queue = items.values();
  let passed = true;
  const drain = async () => {
    for (const item of queue) if (!(await check(item))) passed = false;
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  return passed;
}

export function which(...names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const endings = isWindows ? ['.exe', '.cmd', '.bat'] : [''];
  return names
    .flatMap((name) => endings.map((ending) => name + ending))
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** Runs `make` unless `folder` was completed for the same `recipe`. A cut-off run is redone. */
export function once(folder, recipe, message, make) {
  const stamp = join(folder, '.complete');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === recipe) return folder;
  say(message);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(dirname(folder), { recursive: true });
  make(folder);
  writeFileSync(stamp, recipe);
  return folder;
}

/** Installs a package's locked dependencies, if they are not there yet. */
export function installPackages(folder = root) {
  const { packages } = JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8'));
  const { dependencies, devDependencies } = packages[''];
  const installed = (name) => {
    const { version } = packages[`node_modules/${name}`];
    const manifest = join(folder, 'node_modules', name, 'package.json');
    return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
  };
  if (Object.keys({ ...dependencies, ...devDependencies }).every(installed)) return;
  say(`installing the npm packages of ${folder}`);
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--dry-run=false'], { cwd: folder });
}
