// Each framework builds a page from the tarball and the manual's lines, and the page gives an embedding.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { installPackages } from '../../scripts/shell.js';
import { condaPrefix, programsIn } from '../../scripts/toolchain.js';
import { launch, loadExtension, openPage } from '../browser/browser.js';
import { dot, embed, minilmFiles } from '../interop/minilm.js';
import { importPeer } from '../interop/resources.js';
import { blocksOf } from '../js/manual.js';
import { serve } from '../js/server.js';
import { ALIAS, freshProject, onnxruntimeFilesIn } from '../package/support.js';

const here = fileURLToPath(new URL('.', import.meta.url));
installPackages(here);
const installed = join(freshProject().folder, 'node_modules');
// Today's frameworks need a newer Node than tensorpress does.
const newNode = condaPrefix('node', ['nodejs=24']);
const model = await minilmFiles();
const TEXT = 'A cat sleeps on the windowsill.';
const [expected] = await embed(await importPeer('onnxruntime-web'), model['onnx/model.onnx'], [
  TEXT,
]);
const browser = await launch();
after(() => browser.close());

const CONFIG = blocksOf('docs/loading.md', 'js').find((code) => code.includes('astro.config'));
const [IMPORTS] = /import .*/.exec(CONFIG);
const [PLUGINS] = /tensorpress\(.*\)/.exec(CONFIG);
const SCRIPT = `
  const { env, pipeline } = await import('@huggingface/transformers');
  const { setUpTransformers } = await import('tensorpress/transformers');
  setUpTransformers(env);
  const run = await pipeline('feature-extraction', 'minilm', { dtype: 'fp32' });
  const { data } = await run('${TEXT}', { pooling: 'mean', normalize: true });
  document.body.appendChild(document.createElement('output')).textContent = data.join(' ');`;

/** Returns how to run a command in it. */
function project(name, models, files) {
  const folder = join(here, 'build', name);
  rmSync(folder, { recursive: true, force: true });
  cpSync(installed, join(folder, 'node_modules'), { recursive: true, verbatimSymlinks: true });
  const all = {
    'package.json': '{ "private": true, "type": "module" }',
    ...Object.fromEntries(
      Object.entries(model).map(([path, bytes]) => [`${models}/minilm/${path}`, bytes]),
    ),
    ...files,
  };
  for (const [path, content] of Object.entries(all)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const programs = [
    newNode && programsIn(newNode),
    join(here, 'node_modules/.bin'),
    process.env.PATH,
  ];
  const env = {
    ...process.env,
    PATH: programs.filter(Boolean).join(delimiter),
    ...Object.fromEntries(
      ['ASTRO', 'NEXT', 'NUXT'].map((name) => [`${name}_TELEMETRY_DISABLED`, '1']),
    ),
  };
  return {
    folder,
    run: (command) => execSync(command, { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' }),
  };
}

async function assertEmbeds(page) {
  const text = await page.textContent('output:not(:empty)', { timeout: 60000 });
  assert.ok(dot(expected, text.split(' ').map(Number)) > 0.99);
}

const PROJECTS = {
  vite: {
    files: {
      'vite.config.js': `${IMPORTS}
        export default { base: '/app/', plugins: [${PLUGINS}] };`,
      'index.html': `<!doctype html><script type="module">${SCRIPT}</script>`,
    },
    build: 'vite build',
    output: 'dist',
    base: '/app/',
  },
  astro: {
    files: {
      'astro.config.mjs': CONFIG,
      'src/pages/index.astro': `<body><script>${SCRIPT}</script></body>`,
    },
    build: 'astro build',
    output: 'dist',
  },
  nuxt: {
    files: {
      'nuxt.config.js': CONFIG,
      'app/app.vue': `<script setup>onMounted(async () => { if (import.meta.client) { ${SCRIPT} } })</script><template><p /></template>`,
    },
    build: 'nuxt generate',
    output: '.output/public',
  },
  sveltekit: {
    models: 'static/models',
    files: {
      'vite.config.js': `import adapter from '@sveltejs/adapter-static';
        import { sveltekit } from '@sveltejs/kit/vite';
        ${IMPORTS}
        export default { plugins: [sveltekit({ adapter: adapter() }), ${PLUGINS}] };`,
      'src/app.html':
        '<!doctype html><head>%sveltekit.head%</head><body><div>%sveltekit.body%</div></body>',
      'src/routes/+page.js': 'export const prerender = true;',
      'src/routes/+page.svelte': `<script>import { onMount } from 'svelte'; onMount(async () => { ${SCRIPT} });</script>`,
    },
    build: 'vite build',
    output: 'build',
  },
  next: {
    models: 'models',
    files: {
      'package.json': JSON.stringify({
        scripts: { ...JSON.parse(blocksOf('docs/loading.md', 'json')[0]), build: 'next build' },
      }),
      'next.config.mjs': `export default { output: 'export', turbopack: ${JSON.stringify({ root: here, resolveAlias: ALIAS })} };`,
      'app/layout.js':
        'export default ({ children }) => <html lang="en"><body>{children}</body></html>;',
      'app/page.js': blocksOf('docs/loading.md', 'jsx')[0],
    },
    build: 'npm run build',
    output: 'out',
  },
};

for (const [name, settings] of Object.entries(PROJECTS)) {
  const { models = 'public/models', files, build, output, base = '/' } = settings;
  test(`${name} ships the .tpz alone, and its page gives an embedding`, async (t) => {
    const { folder, run } = project(name, models, files);
    run(build);
    assert.deepEqual(readdirSync(join(folder, output, 'models/minilm/onnx')), ['model.onnx.tpz']);
    assert.deepEqual(onnxruntimeFilesIn(join(folder, output)), []);
    const server = await serve({}, { [base]: join(folder, output) });
    t.after(server.close);
    delete server.files['/index.html'];
    const page = await openPage(browser, server.url + base);
    await assertEmbeds(page);
    await page.context().close();
    if (name === 'next') return;
    rmSync(join(folder, models), { recursive: true });
    assert.throws(() => run(build), /matches no model/);
  });
}

test('a Manifest V3 extension gives an embedding, and caches its model', async (t) => {
  const { folder, run } = project('extension', 'public/models', {
    'vite.config.js': `${IMPORTS}
      export default { plugins: [${PLUGINS}] };`,
    'index.html': '<!doctype html><script type="module" src="/main.js"></script>',
    'main.js': SCRIPT,
    'public/worker.js': '',
    'public/manifest.json': JSON.stringify({
      manifest_version: 3,
      name: 'Embeddings',
      version: '1',
      background: { service_worker: 'worker.js' },
      content_security_policy: { extension_pages: "script-src 'self' 'wasm-unsafe-eval'" },
    }),
  });
  run('vite build');
  const { page, worker } = await loadExtension(t, join(folder, 'dist'));
  for (const _ of ['first visit', 'second visit']) {
    await page.goto(worker.url().replace('worker.js', 'index.html'));
    await assertEmbeds(page);
  }
  const keys = await page.evaluate(async () =>
    (await (await caches.open('tensorpress')).keys()).map(({ url }) => url),
  );
  assert.equal(keys.filter((key) => /chrome-extension:.*model\.onnx\.tpz$/.test(key)).length, 1);
});
