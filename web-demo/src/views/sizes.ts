import { element, percent, show, size } from '../dom';

export interface Measure {
  bytes: number;
  estimated?: boolean;
}

const sizeText = ({ bytes, estimated }: Measure) =>
  estimated ? `about ${size(bytes)}` : size(bytes);

export function showSizes(original: number, gzip: Measure | undefined, ours: Measure): void {
  show(
    'headline',
    `${sizeText(ours)}, ${ours.estimated ? 'estimated' : `${percent(ours.bytes / original)} of the original`}`,
  );
  const row = (name: string, measure: Measure, className = '') => {
    const bar = element('div', { className: 'bar' });
    bar.style.width = percent(Math.min(1, measure.bytes / original));
    const seconds = [10e6, 100e6].map((rate) =>
      element('td', {}, `${((8 * measure.bytes) / rate).toFixed(measure.bytes < 1e7 ? 2 : 1)} s`),
    );
    return element(
      'tr',
      { className },
      element('td', {}, name),
      element('td', { className: 'bar-cell' }, sizeText(measure), bar),
      ...seconds,
    );
  };
  show(
    'bars',
    row('original', { bytes: original }),
    ...(gzip ? [row('gzip', gzip)] : []),
    row('.tpz', ours, 'ours'),
  );
}
