import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fail, inCi, root, say, spawn, which } from './shell.js';

/** Installs the Debian package of that name, where that needs no password. */
export function ensureProgram(name) {
  if (which(name) || process.getuid?.() !== 0 || !which('apt-get')) return;
  say(`installing ${name} with apt-get`);
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  for (const args of [
    ['update'],
    ['install', '-y', '--no-install-recommends', name, 'fonts-dejavu-core'],
  ])
    spawnSync('apt-get', args, { env, stdio: 'ignore' });
}

export function chromiumPath() {
  const playwrights = () =>
    createRequire(import.meta.url)('playwright-core').chromium.executablePath();
  const path =
    process.env.CHROMIUM ?? which('chromium', 'chromium-browser', 'google-chrome') ?? playwrights();
  return existsSync(path) ? path : undefined;
}

/** Whether there is one in the end. In CI, its absence is a failure. */
export function ensureChromium() {
  if (!chromiumPath()) ensureProgram('chromium');
  if (!chromiumPath())
    spawn(join(root, 'node_modules/.bin/playwright-core'), ['install', 'chromium'], {
      stdio: 'ignore',
      timeout: 300000,
    });
  if (!chromiumPath() && inCi) fail('CI needs Chromium, and it could not be installed');
  return Boolean(chromiumPath());
}

export const firefoxPath = () => process.env.FIREFOX ?? which('firefox-esr', 'firefox');
