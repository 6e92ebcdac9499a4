// transformers.js asks its custom cache for every file before it fetches one. Versions 3 and 4 both
// have that hook, so all of a model's files come through it.
import { invalid } from '../base/errors.js';
import { createFetch, type FetchOptions, WEIGHT_FILES } from '../fetch/create-fetch.js';
import { absoluteUrl, discard } from '../io/http.js';
import { nodeModule } from '../io/platform.js';
import { streamFrom } from '../io/streams.js';
import { fileFetch } from './file-fetch.js';

export interface TransformersOptions extends Omit<FetchOptions, 'match'> {
  /** The folder that holds a folder for each model: a URL, or in Node a path. It may contain `{model}`. Default: `/models/`, or in Node `models/`. */
  models?: string | URL;
}

function templateOf(models: string): string {
  const isPath = nodeModule && !/^(https?|file):/.test(models);
  const url = isPath ? nodeModule?.('node:url').pathToFileURL(models) : absoluteUrl(models);
  const folder = String(url)
    .replace(/%7B(model|revision)%7D/g, '{$1}')
    .replace(/\/?$/, '/');
  return folder.includes('{model}') ? folder : `${folder}{model}/`;
}

/** Version 4 asks for a file just to see its size, so the body is fetched only when it is read. */
function lazyResponse(headers: Headers, fetchBody: () => Promise<Response>): Response {
  async function* chunks() {
    const response = await fetchBody();
    const reader = response.ok && response.body?.getReader();
    if (!reader) throw invalid(`${response.url} answered with HTTP status ${response.status}`);
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      reader.cancel().catch(() => {});
    }
  }
  return new Response(streamFrom(chunks, undefined, undefined, 0), { headers });
}

class ModelFiles {
  readonly #packedFetch: typeof fetch;
  readonly #plainFetch: typeof fetch;
  readonly #smallFetches: (typeof fetch)[];
  readonly #asked = new Map<string, Promise<Headers | Blob | undefined>>();

  constructor(
    private readonly root: string,
    private readonly options: FetchOptions,
  ) {
    this.#plainFetch =
      options.fetch ?? (root.startsWith('file:') ? fileFetch : (...args) => fetch(...args));
    const common = { ...options, fetch: this.#plainFetch, match: () => true };
    this.#packedFetch = createFetch(common);
    this.#smallFetches = [
      this.#plainFetch,
      createFetch({ ...common, fallback: false, cache: undefined, onProgress: undefined }),
    ];
  }

  async match(url: string): Promise<Response | undefined> {
    // Such as the runtime's own wasm.
    if (!url.startsWith(this.root))
      return /^https?:/.test(url) ? (await this.#cache())?.match(url) : undefined;
    const asked =
      this.#asked.get(url) ??
      (WEIGHT_FILES.test(url) ? this.#headersOf(url) : this.#smallFile(url));
    this.#asked.set(url, asked);
    const found = await asked.catch((error) => {
      // transformers.js swallows this, and then reports only that the plain file is missing.
      this.#asked.delete(url);
      console.warn(`tensorpress: ${error.message}`);
      throw error;
    });
    if (found instanceof Blob)
      return new Response(found, { headers: { 'content-length': String(found.size) } });
    return (
      found &&
      lazyResponse(found, () => {
        this.#asked.delete(url);
        return this.#packedFetch(url);
      })
    );
  }

  async put(url: string, response: Response): Promise<void> {
    if (!url.startsWith(this.root)) await (await this.#cache())?.put(url, response);
  }

  async #headersOf(url: string): Promise<Headers | undefined> {
    const response = await this.#packedFetch(url, { method: 'HEAD' });
    discard(response);
    return response.ok ? response.headers : undefined;
  }

  /** From the network, so that it suits the model there, and from the cache when that fails. */
  async #smallFile(url: string): Promise<Blob | undefined> {
    const cache = await this.#cache();
    for (const attempt of [...this.#smallFetches]) {
      const response = await attempt(url).catch(() => undefined);
      const isFile = response?.ok && !response.headers.get('content-type')?.startsWith('text/html');
      const file = isFile && (await response?.blob().catch(() => undefined));
      if (!file) continue;
      // Where one small file is a .tpz, so are the others.
      if (attempt !== this.#smallFetches[0]) this.#smallFetches.reverse();
      await cache
        ?.put(url, new Response(file))
        .catch(() =>
          this.options.onWarning?.({ code: 'NOT_CACHED', message: `${url} could not be cached` }),
        );
      return file;
    }
    return (await cache?.match(url))?.blob();
  }

  async #cache(): Promise<Cache | undefined> {
    return globalThis.caches?.open(String(this.options.cache)).catch(() => undefined);
  }
}

/** Makes transformers.js load its models from .tpz files. `env` is the one that it exports. The cache is named `tensorpress` by default. */
export function setUpTransformers(env: object, options: TransformersOptions = {}): void {
  if (!('remotePathTemplate' in Object(env)))
    throw invalid('env must be the one that @huggingface/transformers exports');
  const template = templateOf(String(options.models ?? (nodeModule ? 'models' : '/models')));
  const root = template.slice(0, template.lastIndexOf('/', template.indexOf('{')) + 1);
  Object.assign(env, {
    allowLocalModels: false,
    allowRemoteModels: true,
    remoteHost: root,
    remotePathTemplate: template.slice(root.length),
    // Its own caches would keep the decoded bytes.
    useBrowserCache: false,
    useFSCache: false,
    useCustomCache: true,
    customCache: new ModelFiles(root, { cache: 'tensorpress', ...options }),
  });
}
