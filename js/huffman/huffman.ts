import { bytesOf, tagOf } from '../base/bytes.js';
import { checkChoice, checkOptions, invalid, overLimit } from '../base/errors.js';
import { decodeMindspore, encodeMindspore } from '../engine/mindspore.js';
import { currentWasm } from '../engine/wasm.js';
import { decodeNative, encodeNative } from './native.js';

function checkBytes(name: string, value: Uint8Array | Int8Array): Uint8Array {
  currentWasm(); // Even an empty input says when init() is missing.
  if (!/^(Int8|Uint8|Uint8Clamped)Array$/.test(tagOf(value)))
    throw invalid(`${name} must be a Uint8Array or an Int8Array, not ${tagOf(value)}`);
  if (value.length >= 2 ** 32) throw overLimit(`${name} must be shorter than 4 GiB`);
  return bytesOf(value);
}

const isNative = ({ format = 'native' }: { format?: string }) =>
  checkChoice('format', format, ['native', 'mindspore']) === 'native';

/** The native format is the fast one, and stores what it can't shrink. */
export function huffmanEncode(
  data: Uint8Array | Int8Array,
  options: { format?: 'native' | 'mindspore' } = {},
): Uint8Array<ArrayBuffer> {
  return (isNative(checkOptions(options, ['format'])) ? encodeNative : encodeMindspore)(
    checkBytes('data', data),
  );
}

export function huffmanDecode(
  coded: Uint8Array,
  options?: { format?: 'native' },
): Uint8Array<ArrayBuffer>;
export function huffmanDecode(
  coded: Uint8Array,
  options: { format: 'mindspore' },
): Int8Array<ArrayBuffer>;
export function huffmanDecode(
  coded: Uint8Array,
  options: { format?: string } = {},
): Uint8Array | Int8Array {
  return (isNative(checkOptions(options, ['format'])) ? decodeNative : decodeMindspore)(
    checkBytes('coded', coded),
  );
}
