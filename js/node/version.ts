import { readFileSync } from 'node:fs';

/** Every bundle lies in dist/. */
export const packageVersion = (): string =>
  JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')).version;
