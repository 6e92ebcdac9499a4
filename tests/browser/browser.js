import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { chromiumPath, firefoxPath } from '../../scripts/system-packages.js';

export const WEBGPU_IN_SOFTWARE = [
  '--enable-unsafe-webgpu',
  '--use-webgpu-adapter=swiftshader',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--enable-unsafe-swiftshader',
];

/** The headers that give a page shared memory. */
export const ISOLATED = {
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
};

export const launch = (args = []) =>
  chromium.launch({ executablePath: chromiumPath(), args: ['--disable-quic', ...args] });

/** A browser with the extension in `folder`, until the test ends: its service worker, and a blank page. */
export async function loadExtension(t, folder) {
  const context = await chromium.launchPersistentContext('', {
    executablePath: chromiumPath(),
    ignoreDefaultArgs: ['--disable-extensions'],
    args: ['--disable-quic', `--load-extension=${folder}`],
  });
  t.after(() => context.close());
  const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker'));
  return { worker, page: await context.newPage() };
}

/** A page in a context of its own. `page.problems` collects its uncaught errors. */
export async function openPage(browser, url, options) {
  const page = await (await browser.newContext(options)).newPage();
  page.problems = [];
  page.on('pageerror', (error) => page.problems.push(error.message));
  await page.goto(url);
  return page;
}

// A proxy that is not there keeps Firefox from calling home. The loopback address goes past it.
const FIREFOX_SETTINGS = {
  'network.proxy.type': 1,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': 9,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': 9,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
};

/** The value of an expression in a page of `server`. Playwright drives only its own build of Firefox. */
export async function inFirefox(server, expression) {
  server.files['/firefox.html'] = `<!doctype html><script type="module">
    const outcome = await (async () => ({ value: ${expression} }))().catch((error) => ({ error: String(error) }));
    fetch('/outcome', { headers: { outcome: JSON.stringify(outcome) } });</script>`;
  const profile = mkdtempSync(join(tmpdir(), 'tensorpress-firefox-'));
  const settings = Object.entries(FIREFOX_SETTINGS).map(
    (pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});`,
  );
  writeFileSync(join(profile, 'user.js'), settings.join('\n'));
  const args = ['--headless', '--no-remote', '--profile', profile, `${server.url}/firefox.html`];
  const firefox = spawn(firefoxPath(), args, { stdio: 'ignore', timeout: 120000 });
  const ended = once(firefox, 'exit');
  const report = () => server.log.find(({ path }) => path === '/outcome');
  while (!report() && firefox.exitCode === null && !firefox.killed) await pause(50);
  firefox.kill();
  await ended;
  rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  const { value, error } = JSON.parse(report()?.headers.outcome ?? '{ "error": "no answer" }');
  if (error) throw new Error(`Firefox: ${error}`);
  return value;
}
