export const size = (bytes: number) =>
  bytes < 1e3
    ? `${Math.round(bytes)} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(2)} MB`;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export const countOf = (shape: number[]) => shape.reduce((product, length) => product * length, 1);

/** It keeps its first letter, as a message may start with a file's name. */
export const withFullStop = (text: string) => text.replace(/\.?$/, '.');

export const duration = (milliseconds: number) =>
  milliseconds < 1000
    ? `${Number(milliseconds.toPrecision(2))} ms`
    : `${(milliseconds / 1000).toFixed(1)} s`;

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;
