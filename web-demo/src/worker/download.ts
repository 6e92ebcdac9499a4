import { inspect } from 'tensorpress';
import type { Context, Model, Picked } from './context';
import { checkSize, problem } from './problem';

const HUB_FILES = ['onnx/model.onnx', 'model.safetensors', 'model.safetensors.index.json'];

const pathOfUrl = (url: string, folder: string) =>
  decodeURIComponent(url.replace(/[?#].*/, '').slice(folder.length));

/** One of this page's own files. */
export async function fetchAsset(url: string): Promise<Blob> {
  const file = await fetch(url)
    .then((response) => (response.ok ? response.blob() : undefined))
    .catch(() => undefined);
  if (file) return file;
  throw problem('IO', 'A part of this page did not load');
}

/** Where to look, for a URL with or without its scheme, `owner/name` or `owner/name/path`. */
function placesFor(address: string): { urls: string[]; tokenizer?: string } {
  const [, repository, path] = /^([\w-]+\/[\w.-]+)(?:\/(.+))?$/.exec(address) ?? [];
  if (repository) {
    const urlOf = (file: string) =>
      `https://huggingface.co/${repository}/resolve/main/${file.split('/').map(encodeURIComponent).join('/')}`;
    return { urls: (path ? [path] : HUB_FILES).map(urlOf), tokenizer: urlOf('tokenizer.json') };
  }
  const scheme = /^https?:\/\//i.test(address)
    ? ''
    : /^(localhost|127\.0\.0\.1)\b/.test(address)
      ? 'http://'
      : 'https://';
  // Before a file's ending, # is part of its name.
  const url =
    scheme +
    address
      .replace(/#(?=[^/?]*\.\w+$)/g, '%23')
      .replace(/(huggingface\.co\/.*?)\/blob\//, '$1/resolve/');
  return { urls: URL.canParse(url) ? [new URL(url).href] : [] };
}

async function fetchWhole(url: string, { signal, onProgress }: Context): Promise<Blob> {
  const failed = (how: string) => problem('DOWNLOAD', `The address ${url} ${how}`);
  const response = await fetch(url, { signal }).catch(() =>
    Promise.reject(failed('could not be reached')),
  );
  if (!response.ok || !response.body) throw failed(`answered with status ${response.status}`);
  const total = Number(response.headers.get('content-length')) || undefined;
  const parts: BlobPart[] = [];
  const reader = response.body.getReader();
  try {
    for (let done = 0; ; ) {
      checkSize(Math.max(total ?? 0, done));
      const { value } = await reader.read().catch(() => Promise.reject(failed('broke off')));
      if (!value) return new Blob(parts);
      parts.push(value);
      done += value.length;
      onProgress({ done, total });
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** With the parts, shards and external data that reading it asks for. */
async function fetchModel(url: string, first: Blob, context: Context): Promise<Picked> {
  const folder = url.replace(/[?#].*/, '').replace(/[^/]*$/, '');
  const name = pathOfUrl(url, folder) || 'model';
  const files: Model = { [name]: first };
  let failure: unknown;
  const keeping: typeof fetch = async (other) => {
    const path = pathOfUrl(String(other), folder) || name;
    try {
      files[path] ??= await fetchWhole(String(other), context);
    } catch (error) {
      failure = error;
    }
    return new Response(files[path], { status: files[path] ? 200 : 404 });
  };
  // What is wrong with the files themselves is reported when they are opened.
  await inspect(url, { fetch: keeping, signal: context.signal }).catch(() => {});
  if (failure) throw failure;
  const isLone = Object.keys(files).every((path) => path.replace(/(\.tpz)\.\d+$/, '$1') === name);
  return { name: isLone ? name : 'model', origin: isLone ? 'file' : 'several', files };
}

export async function download(address: string, context: Context): Promise<Picked> {
  const { urls, tokenizer } = placesFor(address);
  let failure: unknown = problem('DOWNLOAD', `${address} is no address`);
  for (const url of urls) {
    let first: Blob;
    try {
      first = await fetchWhole(url, context);
    } catch (error) {
      failure = error;
      continue;
    }
    const model = await fetchModel(url, first, context);
    return {
      ...model,
      tokenizer: tokenizer
        ? await fetchWhole(tokenizer, context).catch(() => undefined)
        : undefined,
    };
  }
  throw failure;
}
