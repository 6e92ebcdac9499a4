import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const frozenPath = (name) => fileURLToPath(new URL(`../frozen/${name}`, import.meta.url));
export const fixture = (name) => readFileSync(frozenPath(name));

/** What the releases wrote, with the hash of what it restores. `x-update.tpz` follows its base, `x.tpz`. */
export const FROZEN = ['', 'version-2/', 'version-3/'].flatMap((folder) =>
  Object.entries(JSON.parse(fixture(`${folder}hashes.json`))).map(([file, hash]) => ({
    name: folder + file,
    path: frozenPath(folder + file),
    hash,
    base: file.endsWith('-update.tpz') ? fixture(folder + file.replace('-update', '')) : undefined,
  })),
);
