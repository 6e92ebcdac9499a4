// The names of a cache's entries. A file is kept under its own URL.

// Cache Storage takes only http(s) URLs, so that of an extension or an app shell goes behind this.
const OTHER_SCHEMES = 'https://tensorpress.invalid/';
// What S3, CloudFront, Google Cloud, Azure and most CDNs put into a signed URL.
const SIGNATURE =
  /^(sig|signature|token|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|x-(amz|goog)-.*|s[eprtv]|spr|sk\w+)=/i;
const NOTE = /[?&]tensorpress-(from=\d+|absent)$/;

export const asHttp = (url: string) => (/^https?:/.test(url) ? url : OTHER_SCHEMES + url);

export const fromHttp = (url: string) =>
  url.startsWith(OTHER_SCHEMES) ? url.slice(OTHER_SCHEMES.length) : url;

/** A signature changes with each visit, and says nothing about the file. */
export function keyOf(url: URL | string): string {
  const key = new URL(url);
  const parameters = key.search.slice(1).split('&');
  key.search = parameters.filter((parameter) => !SIGNATURE.test(parameter)).join('&');
  key.hash = '';
  return asHttp(key.href);
}

/** Of what is noted about a file: a stretch of a download that has not finished, or that the host lacks it. */
export function noteKey(url: URL, note: `from=${number}` | 'absent'): string {
  const key = keyOf(url);
  return `${key}${key.includes('?') ? '&' : '?'}tensorpress-${note}`;
}

const withoutExtras = (key: string) => key.replace(NOTE, '').replace(/(\.tpz)\.\d+(?=$|\?)/, '$1');

/** Whether it is a file's own entry, and no note or later part. */
export const isFileKey = (key: string) => key === withoutExtras(key);

/** The key of the file that an entry belongs to. */
export const fileOfKey = (key: string) => keyOf(withoutExtras(key));
