// transformers.js asks its custom cache for a file, and fetches it if that has none. We stand in for both.
import { invalid } from '../../base/errors.js';
import { checkJobOptions } from '../../base/options.js';
import { asHttp } from '../../fetch/cache-keys.js';
import { CACHE_OPTIONS, checkCacheOptions } from '../../fetch/cache-options.js';
import type { FetchOptions } from '../../fetch/create-fetch.js';
import { absoluteUrl } from '../../io/http.js';
import { nodeModule } from '../../io/platform.js';
import { fileFetch } from './file-fetch.js';
import { Hooks } from './hooks.js';
import { LocalCopies } from './local-copies.js';
import { ModelFiles } from './model-files.js';

export interface TransformersOptions extends Omit<FetchOptions, 'match'> {
  /**
   * The folder that holds a folder for each model: a URL, or in Node a path. It may contain
   * `{model}`. Default: `/models/` under Vite's `base`, or in Node `models/`.
   */
  models?: string | URL;
}

/** What each of our `fetch` functions stands in front of. A later call replaces it, and does not pass through it. */
const fetchBehind = new WeakMap<typeof fetch, typeof fetch>();

function usualFolder(): string {
  if (nodeModule) return 'models';
  const base = (import.meta as { env?: { BASE_URL?: string } }).env?.BASE_URL ?? '';
  // A relative base, or Nuxt's, is that of the scripts and not of the public folder.
  return `${/^(\/|https?:)/.test(base) ? base.replace(/(\/_nuxt)?\/?$/, '') : ''}/models`;
}

function templateOf(models: string): string {
  const isPath = nodeModule && !/^[a-z][\w+.-]+:/i.test(models);
  const url = isPath ? nodeModule?.('node:url').pathToFileURL(models) : absoluteUrl(models);
  const folder = String(url)
    .replace(/%7B(model|revision)%7D/g, '{$1}')
    .replace(/\/?$/, '/');
  return folder.includes('{model}') ? folder : `${folder}{model}/`;
}

/** Makes transformers.js load its models from .tpz files. `env` is the one that it exports. The cache is named `tensorpress` by default. */
export function setUpTransformers(env: object, options: TransformersOptions = {}): void {
  if (!('remotePathTemplate' in Object(env)))
    throw invalid('env must be the one that @huggingface/transformers exports');
  checkJobOptions(options, [...CACHE_OPTIONS, 'models', 'fallback']);
  checkCacheOptions(options);
  const folder = templateOf(String(options.models ?? usualFolder()));
  // It would look for any other kind of URL on the disk, or not at all.
  const template = asHttp(folder);
  const root = template.slice(0, template.lastIndexOf('/', template.indexOf('{')) + 1);
  const pathTemplate = template.slice(root.length);
  // Version 3 has no `env.fetch`, and calls the global one.
  const holder = ('fetch' in env ? env : globalThis) as { fetch: typeof fetch };
  const earlierFetch = fetchBehind.get(holder.fetch) ?? holder.fetch.bind(globalThis);
  const hostFetch = nodeModule && folder.startsWith('file:') ? fileFetch : earlierFetch;
  const files = new ModelFiles({ cache: 'tensorpress', fetch: hostFetch, ...options });
  const copies = LocalCopies.for(env);
  const hooks = new Hooks(root, files, copies);
  holder.fetch = (resource, init) =>
    hooks.fetch(String(resource), init, holder !== env) ?? earlierFetch(resource, init);
  fetchBehind.set(holder.fetch, earlierFetch);
  Object.assign(env, {
    // For `local_files_only`, the site's own folder is local. With a template, only the cache is.
    allowLocalModels: true,
    localModelPath: pathTemplate === '{model}/' ? root : hooks.nowhere,
    allowRemoteModels: true,
    remoteHost: root,
    remotePathTemplate: pathTemplate,
    // Its own caches would keep the decoded bytes.
    useBrowserCache: false,
    // Ours comes before this one. But only with it set does version 3 take a graph by its path.
    useFSCache: copies !== undefined,
    useCustomCache: true,
    customCache: hooks,
  });
}
