// What a browser's cache holds after visits that leave each kind of entry.
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createFetch } from 'tensorpress/decode';
import { compressFile } from 'tensorpress/node';
import { InferenceSession } from 'tensorpress/run';
import { fakeCaches } from '../../js/fake-caches.js';
import { serve } from '../../js/server.js';
import { fineTuned, normal, safetensors } from '../../js/support.js';

const HOME = 'https://host.example';

const asJson = (entries) =>
  [...entries].map(([url, { headers, body }]) => ({
    url,
    headers,
    body: Buffer.from(body).toString('base64'),
  }));

export async function cacheAfterSession(packed) {
  const { entries } = fakeCaches();
  const url = `${HOME}/model.onnx.tpz`;
  await InferenceSession.create(url, { cache: 'models', fetch: async () => new Response(packed) });
  return { url, entries: asJson(entries) };
}

/** `hashes` are those of what each address must give. */
export async function cacheAfterVisits() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorpress-'));
  const host = await serve();
  const { entries } = fakeCaches();
  const hashes = {};
  const toHost = (url, init) => fetch(String(url).replace(HOME, host.url), init);
  async function visit(name) {
    for (const file of readdirSync(folder))
      host.files[`/${file}`] = readFileSync(join(folder, file));
    const response = await createFetch({ cache: 'models', updates: true, fetch: toHost })(
      `${HOME}/${name}`,
    );
    const bytes = new Uint8Array(await response.arrayBuffer());
    hashes[`${HOME}/${name}`] = createHash('sha256').update(bytes).digest('hex');
  }
  const write = (name, values) =>
    writeFileSync(join(folder, name), safetensors({ w: ['F32', [50, 100], values] }));
  async function publish(name, values, options) {
    write('model', values);
    await compressFile(join(folder, 'model'), join(folder, `${name}.tpz`), {
      ...options,
      overwrite: true,
    });
    await visit(name);
  }
  await publish('whole.bin', normal(5000, 0.02, 1), { bits: 4 });
  await publish('split.bin', normal(5000, 0.02, 2), { split: 9000 });
  await publish('updated.bin', normal(5000, 0.02, 3));
  await publish('updated.bin', fineTuned(normal(5000, 0.02, 3)), {
    base: readFileSync(join(folder, 'updated.bin.tpz')),
  });
  writeFileSync(join(folder, 'plain.bin'), 'no .tpz');
  await visit('plain.bin');
  host.close();
  rmSync(folder, { recursive: true });
  return {
    hashes,
    entries: asJson(entries),
  };
}
