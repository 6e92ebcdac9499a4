export const size = (bytes: number) =>
  bytes < 1e3
    ? `${Math.round(bytes)} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(2)} MB`;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export const countOf = (shape: number[]) => shape.reduce((product, length) => product * length, 1);

export const sentence = (text: string) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, '.');

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;
