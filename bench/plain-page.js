// Chromium with no debugger on the page: Playwright's keeps a copy of every download, and slows it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromiumPath } from '../scripts/system-packages.js';
import { BLANK_PAGE } from '../tests/js/server.js';

const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-component-update',
  '--remote-debugging-port=0', // Else a headless browser may end once the page has loaded.
];

/** Runs in the page. */
async function main(work, argument) {
  const report = (value) => fetch(`/report?${encodeURIComponent(JSON.stringify(value))}`);
  await new Promise((resolve) => setTimeout(resolve, 3000)); // The browser is still starting.
  await report({});
  await report(await work(argument).catch((error) => ({ error: String(error) })));
}

/** Each renderer's peak resident size, in MB. */
function peaksOf({ pid }) {
  const ids = String(execFileSync('pgrep', ['-g', pid, '-f', 'type=renderer'])).match(/\d+/g);
  const peak = (id) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, 'utf8'))[1];
  return new Map(ids.map((id) => [id, peak(id) * 1024e-6]));
}

/** Lets all of a browser's processes run for one share of the time, until the result is called. */
function slowDown({ pid }, factor) {
  let tick = 0;
  const timer = setInterval(() => process.kill(-pid, tick++ % factor ? 'SIGSTOP' : 'SIGCONT'), 2);
  return () => clearInterval(timer);
}

export const newProfile = () => mkdtempSync(join(tmpdir(), 'tensorpress-browser-'));
export const removeProfile = (profile) =>
  rmSync(profile, { recursive: true, force: true, maxRetries: 5 });

/** Runs `work` in a browser of its own, and adds how far the page's peak memory grew. */
export async function inPlainPage(server, work, argument, { profile: kept, slowdown } = {}) {
  const { quirks } = server;
  const nextReport = () =>
    new Promise((resolve) => {
      server.quirks = (path, { url }) =>
        path === '/report'
          ? resolve(JSON.parse(decodeURIComponent(url.split('?')[1])))
          : quirks(path);
    });
  server.files['/index.html'] =
    `${BLANK_PAGE}<script>(${main})(${work}, ${JSON.stringify(argument)})</script>`;
  server.log = [];
  const profile = kept ?? newProfile();
  let stopSlowing;
  const browser = spawn(chromiumPath(), [...FLAGS, `--user-data-dir=${profile}`, server.url], {
    detached: true,
    stdio: 'ignore',
  });
  try {
    await nextReport();
    const before = peaksOf(browser);
    stopSlowing = slowdown && slowDown(browser, slowdown);
    const result = await nextReport();
    if (result.error) throw new Error(result.error);
    const growths = [...peaksOf(browser)].map(([id, peak]) => peak - (before.get(id) ?? peak));
    return { ...result, memory: Math.max(...growths) };
  } finally {
    server.quirks = quirks;
    stopSlowing?.();
    process.kill(-browser.pid, 'SIGKILL');
    await once(browser, 'exit');
    if (!kept) removeProfile(profile);
  }
}
