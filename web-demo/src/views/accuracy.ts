// What compression costs the sample.
import { html, nothing } from 'lit-html';
import { guard } from 'lit-html/directives/guard.js';
import { percent, size } from '../format';
import type { Output } from '../results';
import { chart } from './chart';
import { canvasOf } from './picture';
import type { View } from './view';

const CLASSES = [
  'T-shirt',
  'trousers',
  'pullover',
  'dress',
  'coat',
  'sandal',
  'shirt',
  'sneaker',
  'bag',
  'boot',
];
const MOST_SHOWN = 6;
const SIDE = 28;

function answers(before: Output<'classify'>, after: Output<'classify'>) {
  const changed = [...after.answers.keys()].filter((i) => after.answers[i] !== before.answers[i]);
  const pictureOf = (i: number) =>
    canvasOf(
      {
        width: SIDE,
        values: Float32Array.from(after.pictures.subarray(SIDE * SIDE * i, SIDE * SIDE * (i + 1))),
      },
      true,
    );
  return {
    text: html`Accuracy <strong>${percent(after.accuracy)}</strong>, against the original's ${percent(before.accuracy)}. ${changed.length} of 1,000 answers changed.`,
    items: guard([before, after], () =>
      changed
        .slice(0, MOST_SHOWN)
        .map(
          (i) =>
            html`<li>${pictureOf(i)}${CLASSES[before.answers[i]]} → ${CLASSES[after.answers[i]]}</li>`,
        ),
    ),
  };
}

export function accuracy({ figures: { before, after, curve, packed } }: View) {
  const shown = before.value && after.value && answers(before.value, after.value);
  const points = curve.flatMap(({ value }) => (value ? [value] : [])).sort(([a], [b]) => a - b);
  const current =
    packed.value && after.value ? [[packed.value.info.storedBytes, after.value.accuracy]] : [];
  const series = [
    { type: 'line', data: points },
    { type: 'scatter', data: current, symbolSize: 13, color: '#e0622f', z: 3 },
  ];
  return html`<p id="cost">${shown?.text ?? 'The accuracy at this setting is not known yet.'}</p>
    ${chart('curve', 'Accuracy against size. The orange dot is this setting.', series, { title: 'size', format: size }, { title: 'accuracy', format: percent, max: 1 })}
    <ul id="changed" aria-label="Pictures whose answer changed">${shown?.items ?? nothing}</ul>
    <p class="note">The orange dot is this setting. Run here, on 1,000 test pictures of Fashion-MNIST, by Zalando Research (MIT licence).</p>`;
}
