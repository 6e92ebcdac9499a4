// The entries of a cache. A .tpz is kept under its own URL, with any updates joined on.

const STRETCH = /[?&]tensorpress-from=\d+$/;

/** A stretch of a download that has not finished. */
export const stretchKey = (url: URL, offset: number) =>
  `${url.href.replace(/#.*/, '')}${url.search ? '&' : '?'}tensorpress-from=${offset}`;

/** The URL of the file that an entry is, or is a part or a stretch of. */
export const fileOfKey = (key: string) =>
  key.replace(STRETCH, '').replace(/(\.tpz)\.\d+(?=$|\?)/, '$1');

/** On an entry with updates: the size of each file in it, and how the whole .tpz ends that it stands in for. */
export const CHAIN_HEADER = 'tensorpress-chain';
