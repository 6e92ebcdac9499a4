import { chromium } from 'playwright-core';
import { chromiumPath } from '../../scripts/system-packages.js';

export const launch = (args = []) =>
  chromium.launch({ executablePath: chromiumPath(), args: ['--disable-quic', ...args] });

/** A page in a context of its own. `page.problems` collects its uncaught errors. */
export async function openPage(browser, url, options) {
  const page = await (await browser.newContext(options)).newPage();
  page.problems = [];
  page.on('pageerror', (error) => page.problems.push(error.message));
  await page.goto(url);
  return page;
}
