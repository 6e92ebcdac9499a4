// The demo in Chromium. Set SCREENSHOTS to a folder to get a picture of every state, at both widths.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import axe from 'axe-core';
import { build } from 'vite';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { launch, openPage } from './browser.js';

const outDir = mkdtempSync(join(tmpdir(), 'tensorpress-demo-'));
await build({ root: join(root, 'web-demo'), logLevel: 'error', build: { outDir } });
export const server = await serve({}, { '/': outDir });
delete server.files['/index.html'];
const browser = await launch();
after(async () => {
  await browser.close();
  server.close();
  rmSync(outDir, { recursive: true });
});
export const page = await openPage(browser, server.url, {
  viewport: { width: 1200, height: 900 },
  permissions: ['clipboard-read', 'clipboard-write'],
});
page.setDefaultTimeout(120000);

export const idle = () => page.waitForSelector('body[data-busy=false]');
export const text = (id) =>
  page.textContent(`#${id}`).then((found) => found.replace(/\s+/g, ' ').trim());
export const pick = (name, bytes, input = '#file') =>
  page.setInputFiles(input, { name, mimeType: '', buffer: Buffer.from(bytes) });
export const give = (...file) => pick(...file).then(idle);

export const fetchRemote = (address) =>
  page.fill('#address', address).then(() => page.press('#address', 'Enter'));

export async function download() {
  const [file] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
  return file.path();
}

export async function assertLooksRight(state) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [380, 'dark'],
    [1200, 'light'],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    assert.deepEqual(
      violations
        .filter(({ impact }) => /serious|critical/.test(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
    );
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${state} overflows at ${width}`,
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${state}-${width}.png`),
        fullPage: true,
      });
  }
  assert.deepEqual(page.problems, []);
}
