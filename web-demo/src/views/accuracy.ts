import { canvasOf, element, percent, show, size } from '../dom';
import type { Jobs } from '../worker/main';
import { draw } from './chart';

export type Answers = Awaited<ReturnType<Jobs['classify']>>;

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

export function showAnswers(before: Answers, after: Answers): void {
  const changed = [...after.answers.keys()].filter((i) => after.answers[i] !== before.answers[i]);
  show(
    'cost',
    'Accuracy ',
    element('strong', {}, percent(after.accuracy)),
    `, against the original's ${percent(before.accuracy)}. ${changed.length} of 1,000 answers changed.`,
  );
  const item = (i: number) =>
    element(
      'li',
      {},
      canvasOf(
        { width: 28, values: Float32Array.from(after.pictures.subarray(784 * i, 784 * (i + 1))) },
        true,
      ),
      `${CLASSES[before.answers[i]]} → ${CLASSES[after.answers[i]]}`,
    );
  show('changed', ...changed.slice(0, MOST_SHOWN).map(item));
}

export const showCurve = (accuracyBySize: Map<number, number>) =>
  draw(
    'curve',
    { type: 'line', data: [...accuracyBySize].sort(([a], [b]) => a - b) },
    size,
    percent,
  );
