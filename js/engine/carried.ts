// The wasm that the package carries. It travels inside a script, the one kind of file that every
// bundler and host can find.

import { ioError, messageOf, overLimit, TensorpressError, unsupported } from '../base/errors.js';

/** A host that may not compile bytes gets a module from its bundler, in place of the text. */
export type LoadBinary = (relaxed: boolean) => Promise<{ default: string | WebAssembly.Module }>;

/** Whether the engine takes a function of these instructions, which must leave one vector. */
function supports(...instructions: number[]): boolean {
  const body = [0, ...instructions, 11];
  const start = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0];
  const module = Uint8Array.of(...start, 10, body.length + 2, 1, body.length, ...body);
  return typeof WebAssembly === 'object' && WebAssembly.validate(module);
}

const SPLAT = [65, 0, 253, 15];
const RELAXED_MADD = [253, 133, 2];

export function checkSimd(): void {
  if (supports(...SPLAT)) return;
  throw unsupported(
    'tensorpress needs WebAssembly SIMD, which this browser lacks (it came with Chrome 91, Firefox 89 and Safari 16.4)',
  );
}

export async function carriedBinary(load: LoadBinary): Promise<BufferSource | WebAssembly.Module> {
  const relaxed = supports(...SPLAT, ...SPLAT, ...SPLAT, ...RELAXED_MADD);
  const { default: text } = await load(relaxed).catch((cause) =>
    Promise.reject(ioError("loading tensorpress's wasm failed", cause)),
  );
  if (typeof text !== 'string') return text;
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

export const compiled = async (binary: BufferSource | WebAssembly.Module) =>
  binary instanceof WebAssembly.Module ? binary : WebAssembly.compile(binary as BufferSource);

/** For what compiling or instantiating threw. */
export function failToStart(cause: unknown): never {
  if (cause instanceof TensorpressError) throw cause;
  if (cause instanceof RangeError) {
    throw overLimit(
      `wasm could not reserve its memory (${cause.message}). It takes about 10 GB of address space, most of it never used: raise \`ulimit -v\`, or run Node with --disable-wasm-trap-handler`,
    );
  }
  throw unsupported(`tensorpress's wasm could not be started: ${messageOf(cause)}`);
}

/** Calls `load` once. After a failure, the next call tries again. */
export function once<Argument, Result>(
  load: (argument: Argument) => Promise<Result>,
): (argument: Argument) => Promise<Result> {
  let loading: Promise<Result> | undefined;
  return (argument) => {
    loading ??= load(argument).catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}
