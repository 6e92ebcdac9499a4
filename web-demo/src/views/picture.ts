import { html } from 'lit-html';
import { guard } from 'lit-html/directives/guard.js';

export interface Picture {
  width: number;
  values: Float32Array;
}

/** Red for positive and blue for negative, or grey for a photograph. */
export function canvasOf({ width, values }: Picture, grey = false): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement('canvas'), {
    width,
    height: values.length / width,
  });
  const largest =
    Float32Array.from(values, Math.abs).sort()[Math.floor(0.99 * (values.length - 1))] || 1;
  const image = new ImageData(width, canvas.height);
  for (const [i, value] of values.entries()) {
    const colour = value > 0 ? [230, 80, 50] : [50, 110, 240];
    image.data.set(
      grey ? [value, value, value, 255] : [...colour, (255 * Math.abs(value)) / largest],
      4 * i,
    );
  }
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

export const figure = (caption: string, picture: Picture) =>
  html`<figure>${guard([picture], () => canvasOf(picture))}<figcaption>${caption}</figcaption></figure>`;
