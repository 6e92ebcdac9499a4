import { loadBinary } from '#binary';
import { tagOf } from '../base/bytes.js';
import { checkOptions, ioError } from '../base/errors.js';
import { absoluteUrl } from '../io/http.js';
import { urlInput } from '../io/input.js';
import { nodeModule } from '../io/platform.js';
import { readToEnd } from '../io/reader.js';
import { carriedBinary, checkSimd, compiled, failToStart, once } from './carried.js';
import { start } from './wasm.js';

export interface InitOptions {
  /** In place of the module that the package carries. */
  wasm?: URL | string | BufferSource | WebAssembly.Module;
}

async function binaryAt(url: URL): Promise<BufferSource> {
  if (url.protocol !== 'file:' || !nodeModule)
    return (await readToEnd((await urlInput(url).open({})).source)).slice();
  return nodeModule('node:fs/promises')
    .readFile(url)
    .catch((cause) => Promise.reject(ioError(`reading ${url} failed`, cause)));
}

const load = once(async ({ wasm }: InitOptions) => {
  checkSimd();
  const isUrl = typeof wasm === 'string' || tagOf(wasm) === 'URL';
  const given = isUrl
    ? await binaryAt(absoluteUrl(wasm as URL | string))
    : (wasm ?? (await carriedBinary(loadBinary)));
  await compiled(given).then(start).catch(failToStart);
});

/** Loads the wasm. Async functions do so themselves; synchronous ones need it done once. */
export async function init(options: InitOptions = {}): Promise<void> {
  checkOptions(options, ['wasm']);
  return load(options);
}
