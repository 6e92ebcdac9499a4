export const byId = <T extends HTMLElement = HTMLInputElement>(id: string) =>
  document.getElementById(id) as T;

/** Strings become text, never markup: names come from files. */
export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: (Node | string)[]
) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const show = (id: string, ...children: (Node | string)[]) =>
  byId(id).replaceChildren(...children);

export const size = (bytes: number) =>
  bytes < 1e3
    ? `${Math.round(bytes)} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(2)} MB`;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export const countOf = (shape: number[]) => shape.reduce((product, length) => product * length, 1);

export interface Picture {
  width: number;
  values: Float32Array;
}

/** Red for positive and blue for negative, or grey for a photograph. */
export function canvasOf({ width, values }: Picture, grey = false): HTMLCanvasElement {
  const canvas = element('canvas', { width, height: values.length / width });
  const largest =
    Float32Array.from(values, Math.abs).sort()[Math.floor(0.99 * (values.length - 1))] || 1;
  const image = new ImageData(width, canvas.height);
  for (const [i, value] of values.entries()) {
    image.data.set(
      grey
        ? [value, value, value, 255]
        : [...(value > 0 ? [230, 80, 50] : [50, 110, 240]), (255 * Math.abs(value)) / largest],
      4 * i,
    );
  }
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

export const figureOf = (caption: string, picture: Picture) =>
  element('figure', {}, canvasOf(picture), element('figcaption', {}, caption));
