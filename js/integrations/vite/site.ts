// Where a project keeps its public files. Nuxt hides them from Vite, and copies them by itself.
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ResolvedConfig } from 'vite';

export interface Site {
  /** What a rule's paths are relative to. */
  root: string;
  publicDir: string;
  cacheDir: string;
  /** The path under which the public folder is served. */
  base: string;
  /** Set where Vite does not copy the public folder. The listener gets the copy. */
  onCopied?(listener: (folder: string) => Promise<void>): void;
}

interface Nuxt {
  options: { rootDir: string; dir: { public: string }; app: { baseURL: string } };
  hook(
    name: 'nitro:build:public-assets',
    listener: (nitro: { options: { output: { publicDir: string } } }) => Promise<void>,
  ): void;
}

async function nuxtBehind({ plugins, root }: ResolvedConfig): Promise<Nuxt | undefined> {
  if (!plugins.some(({ name }) => name.startsWith('nuxt:'))) return undefined;
  const kit = createRequire(join(root, 'index.js')).resolve('nuxt/kit');
  return (await import(pathToFileURL(kit).href)).tryUseNuxt() ?? undefined;
}

export async function siteOf(config: ResolvedConfig): Promise<Site> {
  const { root, publicDir, base } = config;
  const cacheDir = join(config.cacheDir, 'tensorpress');
  const nuxt = await nuxtBehind(config);
  if (!nuxt) return { root, publicDir, cacheDir, base };
  const { rootDir, dir, app } = nuxt.options;
  return {
    root: rootDir,
    publicDir: resolve(rootDir, dir.public),
    cacheDir,
    base: app.baseURL,
    onCopied: (listener) =>
      nuxt.hook('nitro:build:public-assets', ({ options }) => listener(options.output.publicDir)),
  };
}
