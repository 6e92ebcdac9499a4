// A newcomer's project, made by following a section of the guide.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { launch, openPage } from '../browser/browser.js';
import { serve } from '../js/server.js';
import { scratchFolder } from '../js/support.js';
import { onnxruntimeFilesIn, pack } from './support.js';

/** The real models take many minutes, so only `npm run bench -- guide` sets this. */
export const USES_REAL_MODELS = process.env.TENSORPRESS_REAL_MODELS === '1';

export function guideProject(t, sectionPattern) {
  const [section] = sectionPattern.exec(
    readFileSync(new URL('../../docs/guide.md', import.meta.url), 'utf8'),
  );
  const path = scratchFolder(t);
  writeFileSync(path('package.json'), '{ "private": true, "type": "module" }');
  // Else onnxruntime-node downloads its libraries for CUDA.
  const env = { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'skip' };
  const run = (command) => execSync(command, { cwd: path(), env, encoding: 'utf8', stdio: 'pipe' });

  /** Runs its commands and writes its files. Returns what the commands printed. */
  function follow() {
    const commands = [...section.matchAll(/```sh\n(.*)\n```/g)].map(([, command]) => command);
    const printed = commands.map((command) =>
      run(command.replace('install tensorpress', () => `install '${pack(path())}'`)),
    );
    for (const [, name, text] of section.matchAll(/Write `(\S*)`:\n\n```\w+\n(.*?)```/gs))
      writeFileSync(path(name), text);
    return printed.join('\n');
  }

  /** Opens the built page, in a Chromium with these flags. */
  async function visit(flags) {
    const isReplaced = section.includes('replaceOnnxruntime()');
    if (isReplaced) assert.deepEqual(onnxruntimeFilesIn(path('dist')), []);
    const server = await serve({}, { '/': path('dist') });
    delete server.files['/index.html'];
    const browser = await launch(flags);
    t.after(() => browser.close().then(server.close));
    const page = await openPage(browser, 'about:blank');
    // transformers.js gets onnxruntime from a CDN.
    const runtime = dirname(
      createRequire(path('node_modules/@huggingface/transformers/')).resolve('onnxruntime-web'),
    );
    await page
      .context()
      .route('https://**/*', (route) =>
        isReplaced
          ? route.abort()
          : route.fulfill({ path: join(runtime, basename(route.request().url())) }),
      );
    page.logged = [];
    page.on('console', (message) => page.logged.push(message.text()));
    await page.goto(server.url);
    return page;
  }
  return { path, run, follow, visit };
}
