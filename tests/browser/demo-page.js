// The demo in Chromium. Set SCREENSHOTS to a folder to get a picture of every state, at both widths.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after } from 'node:test';
import axe from 'axe-core';
import { build } from 'vite';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { assertBytes, CLI } from '../js/support.js';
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

export function writeFolder(folder, files) {
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

/** A folder's files reach the page a moment after they were picked. */
export async function giveFolder(folder, files = {}, input = '#folder') {
  await page.evaluate(() => {
    globalThis.picking = new Promise((resolve) =>
      addEventListener('change', resolve, { once: true }),
    );
  });
  await page.setInputFiles(input, writeFolder(folder, files));
  await page.evaluate(() => globalThis.picking);
  await idle();
}

export const giveSeveral = (files, input) =>
  page
    .setInputFiles(
      input,
      Object.entries(files).map(([name, bytes]) => ({
        name,
        mimeType: '',
        buffer: Buffer.from(bytes),
      })),
    )
    .then(idle);

/** Drops files on an element, as a user does. */
export async function drop(files, selector = 'body') {
  await page.locator(selector).evaluate(
    (element, entries) => {
      const dataTransfer = new DataTransfer();
      for (const [name, bytes] of entries)
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
      element.dispatchEvent(
        new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }),
      );
    },
    Object.entries(files).map(([name, bytes]) => [name, [...Buffer.from(bytes)]]),
  );
  await idle();
}

export async function download(button = '#download') {
  const [file] = await Promise.all([page.waitForEvent('download'), page.click(button)]);
  return file.path();
}

/** By their paths. The page's zip is stored, so each lies in it as it is. */
export async function filesInDownload(button) {
  const zip = readFileSync(await download(button));
  const files = {};
  for (let at = zip.readUInt32LE(zip.length - 6); zip.readUInt32LE(at) === 0x02014b50; ) {
    const nameLength = zip.readUInt16LE(at + 28);
    const start = zip.readUInt32LE(at + 42) + 30 + nameLength;
    files[zip.toString('utf8', at + 46, at + 46 + nameLength)] = zip.subarray(
      start,
      start + zip.readUInt32LE(at + 20),
    );
    at += 46 + nameLength;
  }
  return files;
}

/** Returns their paths. */
export async function assertDownloadIsIn(folder, button) {
  const files = await filesInDownload(button);
  for (const [name, bytes] of Object.entries(files))
    assertBytes(bytes, readFileSync(join(folder, name)), name);
  return Object.keys(files).sort();
}

export async function copied(label) {
  await page.click(`[aria-label$="the ${label}"]`);
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Runs the command that the page shows. */
export async function runCommand(cwd) {
  const command = await copied('command');
  execSync(command.replace('npx tensorpress', `node '${CLI}'`), { cwd, stdio: 'pipe' });
  return command;
}

/** A table's rows, each as its cells. */
export const rowsOf = (id) =>
  page.$$eval(`#${id} tr`, (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())),
  );

/** A row of the verdict, with a cell for each model. */
export const verdictOf = async (title) =>
  (await rowsOf('comparison')).find(([first]) => first === title)?.slice(1);

export const shownError = async () => Number.parseFloat((await verdictOf('relative error'))[0]);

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
