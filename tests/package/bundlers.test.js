// The tarball, with no settings, must find its wasm and its workers everywhere.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import { compress } from 'tensorpress';
import * as vite from 'vite';
import { launch, openPage } from '../browser/browser.js';
import { importPeer, packageFile } from '../interop/resources.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { layered } from '../js/support.js';
import { freshProject } from './support.js';

const { folder, dist, tarball } = freshProject();
const packed = await compress(layered(16));
const browser = await launch();
after(() => browser.close());

/** Repeats each entry's job until a worker has done some of it. From memory: a slow download starts none. */
const app = (full = 'tensorpress', small = 'tensorpress/decode') => `
  import { compress } from '${full}';
  import { decompress } from '${small}';
  delete ReadableStream.prototype[Symbol.asyncIterator]; // Safari lacks it.
  let replies = 0;
  globalThis.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      this.addEventListener('message', ({ data }) => data.result && replies++);
    }
  };
  async function onWorker(job) {
    replies = 0;
    for (let tries = 0; tries < 100; tries++) {
      const result = await job();
      if (replies > 0) return result;
    }
    throw new Error('no worker took part');
  }
  globalThis.outcome = (async () => {
    const original = await decompress('/m.tpz');
    const packed = await compress(new Response(original));
    await onWorker(() => decompress(packed, { threads: 2 }));
    return (await onWorker(() => compress(original, { threads: 2 }))).length;
  })();`;
const pageFor = (script, type = 'module') =>
  `${BLANK_PAGE}<script type="${type}" src="${script}"></script>`;

writeFileSync(join(folder, 'main.js'), app());
writeFileSync(join(folder, 'index.html'), pageFor('/main.js'));
mkdirSync(join(folder, 'public'));
writeFileSync(join(folder, 'public/m.tpz'), packed);

async function assertRuns(url) {
  const page = await openPage(browser, url);
  assert.equal(await page.evaluate(() => globalThis.outcome), packed.length);
  assert.deepEqual(page.problems, []);
  await page.close();
}

async function assertServed(t, files, folders, headers) {
  const server = await serve({ '/m.tpz': packed, ...files }, folders);
  t.after(server.close);
  server.quirks = () => ({ headers });
  await assertRuns(server.url);
}

const unbundled = (from) => ({
  '/index.html': pageFor('/main.js'),
  '/main.js': app(`${from}/index.js`, `${from}/decode.js`),
});

test('a plain module script', (t) => assertServed(t, unbundled('/dist'), { '/dist/': dist }));

test('a strict CSP', (t) =>
  assertServed(
    t,
    unbundled('/dist'),
    { '/dist/': dist },
    { 'content-security-policy': "default-src 'self' 'wasm-unsafe-eval'" },
  ));

test('another origin, as from a CDN', async (t) => {
  const cdn = await serve({}, { '/': dist });
  t.after(cdn.close);
  await assertServed(t, unbundled(cdn.url), {});
});

for (const format of ['esm', 'iife']) {
  test(`esbuild, as ${format}`, async (t) => {
    const { outputFiles } = await esbuild.build({
      entryPoints: [join(folder, 'main.js')],
      bundle: true,
      format,
      write: false,
      logLevel: 'error',
    });
    await assertServed(
      t,
      { '/index.html': pageFor('/out.js'), '/out.js': outputFiles[0].text },
      {},
    );
  });
}

test('webpack 5', async (t) => {
  const { default: webpack } = await importPeer('webpack');
  const stats = await promisify(webpack)({
    mode: 'production',
    performance: false,
    context: folder,
    entry: './main.js',
    output: { path: join(folder, 'webpack') },
  });
  assert.ok(!stats.hasErrors() && !stats.hasWarnings(), String(stats));
  await assertServed(
    t,
    { '/index.html': pageFor('/main.js', 'text/javascript') },
    { '/': join(folder, 'webpack') },
  );
});

test('Vite, built', async (t) => {
  await vite.build({ root: folder, logLevel: 'error' });
  const server = await serve({}, { '/': join(folder, 'dist') });
  t.after(server.close);
  delete server.files['/index.html'];
  await assertRuns(server.url);
});

test('Vite, in development', async (t) => {
  const server = await (
    await vite.createServer({
      root: folder,
      logLevel: 'error',
      server: { host: '127.0.0.1', port: 0 },
    })
  ).listen();
  t.after(() => server.close());
  await assertRuns(server.resolvedUrls.local[0]);
});

test('importing does nothing, as in server-side rendering', () => {
  const script = `globalThis.WebAssembly = globalThis.fetch = undefined;
    for (const entry of ['', '/decode', '/node']) await import('tensorpress' + entry);
    await (await import('tensorpress')).init().catch((error) => console.log(error.code, error.message));`;
  assert.match(
    String(execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: folder })),
    /^UNSUPPORTED .*WebAssembly SIMD/,
  );
});

test('publint and arethetypeswrong have no complaint', () => {
  execFileSync(packageFile('.bin/publint'), [tarball, '--strict'], { encoding: 'utf8' });
  execFileSync(
    packageFile('.bin/attw'),
    [tarball, '--profile', 'esm-only', '--exclude-entrypoints', 'tensorpress.wasm', 'decode.wasm'],
    { encoding: 'utf8' },
  );
});
