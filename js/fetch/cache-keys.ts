// The names of a cache's entries. A file is kept under its whole URL, unless the page names it.

import { invalid, shown } from '../base/errors.js';

// Cache Storage takes only http(s) URLs, so any other name goes behind this.
const OTHER_SCHEMES = 'https://tensorpress.invalid/';
const NOTE = /[?&]tensorpress-(from=\d+|absent)$/;

export const asHttp = (url: string) => (/^https?:/.test(url) ? url : OTHER_SCHEMES + url);

export const fromHttp = (url: string) =>
  url.startsWith(OTHER_SCHEMES) ? url.slice(OTHER_SCHEMES.length) : url;

/** Spelled as Cache Storage will spell it. */
export const keyNamed = (name: string) => new URL(asHttp(name).replaceAll('#', '%23')).href;

export function keyOf(url: URL, cacheKey: (url: URL) => string = String): string {
  // No host sees a fragment.
  const name = cacheKey(new URL(url.href.replace(/#.*/, '')));
  if (typeof name === 'string' && name !== '') return keyNamed(name);
  throw invalid(`cacheKey must return a string, not ${shown(name) || 'an empty one'}`);
}

export const withoutQuery = (key: string) => key.replace(/\?.*/, '');

/** Of what is noted about a file: a stretch of a download that has not finished, or that the host lacks it. */
export const noteKey = (key: string, note: `from=${number}` | 'absent') =>
  `${key}${key.includes('?') ? '&' : '?'}tensorpress-${note}`;

export const isNoteKey = (key: string) => NOTE.test(key);

/** The key of the file that an entry belongs to. */
export const fileOfKey = (key: string) =>
  key.replace(NOTE, '').replace(/^([^?]*\.tpz)\.\d+(?=$|\?)/, '$1');

/** Whether it is a file's own entry, and no note or later part. */
export const isFileKey = (key: string) => key === fileOfKey(key);
