import { loadBinary } from '#binary';
import { tagOf } from '../base/bytes.js';
import { checkOptions, ioError, messageOf, overLimit, unsupported } from '../base/errors.js';
import { absoluteUrl } from '../io/http.js';
import { urlInput } from '../io/input.js';
import { nodeModule } from '../io/platform.js';
import { readToEnd } from '../io/reader.js';
import { start } from './wasm.js';

export interface InitOptions {
  /** In place of the module that the package carries. */
  wasm?: URL | string | BufferSource | WebAssembly.Module;
}

/** Whether the engine takes a function of these instructions, which must leave one vector. */
function supports(...instructions: number[]): boolean {
  const body = [0, ...instructions, 11];
  const start = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0];
  const module = Uint8Array.of(...start, 10, body.length + 2, 1, body.length, ...body);
  return typeof WebAssembly === 'object' && WebAssembly.validate(module);
}

const SPLAT = [65, 0, 253, 15];
const RELAXED_MADD = [253, 133, 2];

/** The wasm travels inside a script, the one kind of file that every bundler and host can find. */
async function carriedBinary(): Promise<BufferSource> {
  const relaxed = supports(...SPLAT, ...SPLAT, ...SPLAT, ...RELAXED_MADD);
  const { default: text } = await loadBinary(relaxed).catch((cause) =>
    Promise.reject(ioError("loading tensorpress's wasm failed", cause)),
  );
  // Digits start at "#". One below 88 ends a byte; 88 or 89 in front of it adds 88 or 176.
  const bytes = new Uint8Array(text.length);
  let size = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 35;
    if (digit < 88) bytes[size++] += digit;
    else bytes[size] = 88 * (digit - 87);
  }
  return bytes.subarray(0, size);
}

async function binaryAt(url: URL): Promise<BufferSource> {
  if (url.protocol !== 'file:' || !nodeModule)
    return (await readToEnd((await urlInput(url).open({})).source)).slice();
  return nodeModule('node:fs/promises')
    .readFile(url)
    .catch((cause) => Promise.reject(ioError(`reading ${url} failed`, cause)));
}

async function load({ wasm }: InitOptions): Promise<void> {
  if (!supports(...SPLAT)) {
    throw unsupported(
      'tensorpress needs WebAssembly SIMD, which this browser lacks (it came with Chrome 91, Firefox 89 and Safari 16.4)',
    );
  }
  const isUrl = typeof wasm === 'string' || tagOf(wasm) === 'URL';
  const given = isUrl
    ? await binaryAt(absoluteUrl(wasm as URL | string))
    : (wasm ?? (await carriedBinary()));
  try {
    await start(
      given instanceof WebAssembly.Module
        ? given
        : await WebAssembly.compile(given as BufferSource),
    );
  } catch (cause) {
    if (cause instanceof RangeError) {
      throw overLimit(
        `wasm could not reserve its memory (${cause.message}). It takes about 10 GB of address space, most of it never used: raise \`ulimit -v\`, or run Node with --disable-wasm-trap-handler`,
      );
    }
    throw unsupported(`tensorpress's wasm could not be started: ${messageOf(cause)}`);
  }
}

let loading: Promise<void> | undefined;

/** Loads the wasm. Async functions do so themselves; synchronous ones need it done once. */
export async function init(options: InitOptions = {}): Promise<void> {
  checkOptions(options, ['wasm']);
  loading ??= load(options).catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}
