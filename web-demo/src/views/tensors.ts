import type { TensorInfo } from 'tensorpress';
import { byId, countOf, element, figureOf, show, size } from '../dom';
import type { Jobs } from '../worker/main';
import { draw, GREY } from './chart';

const MOST_ROWS = 150;
const MOST_GRID_LINES = 80;
const bitsOf = ({ storedBytes, shape }: TensorInfo) => (8 * storedBytes) / countOf(shape) || 0;

const ORDERS: Record<string, (a: TensorInfo, b: TensorInfo) => number> = {
  Tensor: (a, b) => a.name.localeCompare(b.name),
  Size: (a, b) => b.storedBytes - a.storedBytes,
  Bits: (a, b) => bitsOf(b) - bitsOf(a),
  SNR: (a, b) => (a.snrDb ?? 1e3) - (b.snrDb ?? 1e3),
};
let order = 'Size';

export function showTable(
  tensors: TensorInfo[],
  selected: string | undefined,
  select: (name: string) => void,
): void {
  const redraw = () => showTable(tensors, selected, select);
  byId('filter').oninput = redraw;
  const focused = document.activeElement?.closest('.scroll') && document.activeElement.textContent;
  const heading = (title: string) => {
    const onclick = () => {
      order = title;
      redraw();
    };
    return element(
      'th',
      { ariaSort: title === order ? 'other' : null },
      element('button', { onclick }, title, title === order ? ' ▾' : ''),
    );
  };
  show('columns', ...Object.keys(ORDERS).map(heading));
  const matching = tensors
    .filter(({ name }) => name.includes(byId('filter').value))
    .sort(ORDERS[order]);
  const row = (tensor: TensorInfo) => {
    const { name, storedBytes, snrDb } = tensor;
    const cells = [
      element(
        'button',
        { onclick: () => select(name), ariaPressed: String(name === selected) },
        name,
      ),
      size(storedBytes),
      bitsOf(tensor).toFixed(1),
      snrDb === undefined ? 'exact' : `${snrDb.toFixed(1)} dB`,
    ];
    return element('tr', {}, ...cells.map((cell) => element('td', {}, cell)));
  };
  show('tensors', ...matching.slice(0, MOST_ROWS).map(row));
  show(
    'more',
    matching.length > MOST_ROWS
      ? `The first ${MOST_ROWS} of ${matching.length}. Sort or filter to see others.`
      : '',
  );
  // Redrawing must not lose a keyboard user's place.
  if (focused)
    [...document.querySelectorAll<HTMLElement>('.scroll button')]
      .find(({ textContent }) => textContent.replace(' ▾', '') === focused.replace(' ▾', ''))
      ?.focus();
}

export function showDetail(
  { name, shape, step }: TensorInfo,
  detail: Awaited<ReturnType<Jobs['lookInto']>> | undefined,
): void {
  show('tensor-name', `${name} (${shape.join('×')})`);
  const { bins = [] } = detail ?? {};
  const [first, last] =
    step && detail
      ? [Math.ceil(bins[0][0] / step), Math.floor(bins[bins.length - 1][0] / step)]
      : [0, -1];
  const every = Math.ceil((last - first + 1) / MOST_GRID_LINES) || 1;
  const lines = Array.from({ length: Math.ceil((last - first + 1) / every) }, (_, i) => ({
    xAxis: (first + i * every) * (step ?? 0),
  }));
  const markLine = {
    data: lines,
    precision: 9,
    symbol: 'none',
    label: { show: false },
    lineStyle: { color: GREY, type: 'solid', width: 0.6 },
  };
  draw('histogram', { type: 'bar', barWidth: '100%', data: bins, markLine }, (value) =>
    String(Number(value.toPrecision(2))),
  );
  const grid = step
    ? `Lines mark the grid, of median step ${step}${every > 1 ? `, one in ${every}` : ''}.`
    : 'It is stored exactly.';
  show('grid-note', detail ? grid : 'Its values cannot be shown.');
  show(
    'maps',
    ...(detail
      ? [
          figureOf('Weights, top left corner', detail.weights),
          figureOf(step ? 'Error, magnified' : 'No error', detail.errors),
        ]
      : []),
  );
}
