import { html, nothing } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { repeat } from 'lit-html/directives/repeat.js';
import type { TensorInfo } from 'tensorpress';
import { countOf, size } from '../format';
import { canQuantize, passesFilter, type State } from '../state';
import { chart, GREY } from './chart';
import { checkbox, choice, inputOf } from './controls';
import { figure } from './picture';
import { PENDING, type View } from './view';

const MOST_ROWS = 150;
const MOST_GRID_LINES = 80;
const KEY_MOVES: Record<string, number | undefined> = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -MOST_ROWS,
  End: MOST_ROWS,
};

/** `stored` is absent while the result is pending. */
interface Row {
  tensor: TensorInfo;
  stored?: TensorInfo;
}

const bitsOf = ({ tensor, stored }: Row) =>
  stored ? (8 * stored.storedBytes) / (tensor.weights ?? countOf(tensor.shape)) || 0 : 0;

const ORDERS: Record<State['order'], (a: Row, b: Row) => number> = {
  // By the original's size, so that no row moves when a result comes in.
  Size: (a, b) => b.tensor.originalBytes - a.tensor.originalBytes,
  Tensor: (a, b) => a.tensor.name.localeCompare(b.tensor.name),
  Bits: (a, b) => bitsOf(b) - bitsOf(a),
  SNR: (a, b) => (a.stored?.snrDb ?? 1e3) - (b.stored?.snrDb ?? 1e3),
};

function rowsOf({ model, figures }: View): Row[] {
  const stored = new Map(figures.packed.value?.info.tensors.map((tensor) => [tensor.name, tensor]));
  return model.info.tensors.map((tensor) => {
    const own = stored.get(tensor.name);
    // A twin is restored from the other's codes, and so has its error.
    const { snrDb, step } = stored.get(own?.copyOf ?? tensor.name) ?? {};
    return { tensor, stored: own && { ...own, snrDb, step } };
  });
}

/** What became of a tensor, for the table and in a sentence. */
function fateOf({ tensor, stored }: Row, { model }: View): [cell: string, sentence: string] {
  // A target makes one tensor of those that are equal, or each other's transpose.
  if (!stored) return ['as its twin', 'It is stored as its twin, and has the error of that.'];
  if (stored.snrDb !== undefined) return [`${stored.snrDb.toFixed(1)} dB`, ''];
  if (stored.dtype !== tensor.dtype)
    return [`as ${stored.dtype}`, `It is rounded to ${stored.dtype}.`];
  // Without the original, it can't be known whether a lossy job rounded it.
  if (model.packed && (!model.info.lossless || model.isUpdated))
    return ['unknown', 'Its error is not known without the original.'];
  return ['exact', 'It is stored exactly.'];
}

function cellsOf(row: Row, view: View): string[] {
  if (!view.figures.packed.value) return [PENDING, PENDING, PENDING];
  return [size(row.stored?.storedBytes ?? 0), bitsOf(row).toFixed(1), fateOf(row, view)[0]];
}

export function tableSection(view: View) {
  const { store, state, figures } = view;
  const matching = rowsOf(view)
    .filter(({ tensor }) => passesFilter(tensor.name, state))
    .sort(ORDERS[state.order]);
  const rows = matching.slice(0, MOST_ROWS);
  const current = Math.max(
    0,
    rows.findIndex(({ tensor }) => tensor.name === figures.selected),
  );
  // The table is one stop for Tab, and the arrows move within it.
  function onKey(event: KeyboardEvent) {
    const move = KEY_MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    const body = event.currentTarget as HTMLElement;
    store.change({
      selected: rows[Math.max(0, Math.min(rows.length - 1, current + move))].tensor.name,
    });
    body.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
  }
  const line = (row: Row, i: number) => {
    const { name } = row.tensor;
    return html`<tr>
      <td><button type="button" tabindex=${i === current ? 0 : -1} aria-pressed=${name === figures.selected} @click=${() => store.change({ selected: name })}>${name}</button></td>
      ${cellsOf(row, view).map((cell) => html`<td>${cell}</td>`)}
    </tr>`;
  };
  return html`<section id="table">
    <div class="row">
      <h2>Where the bytes are</h2>
      <input id="filter" type="search" aria-label="Filter tensors" placeholder="Filter" .value=${live(state.filter)} @input=${(event: Event) => store.change({ filter: inputOf(event).value })} />
      ${choice('order', 'By', Object.keys(ORDERS) as State['order'][], state.order, (order) => store.change({ order }))}
    </div>
    <div class="scroll">
      <table>
        <thead><tr><th>Tensor</th><th>Stored</th><th>Bits</th><th>SNR</th></tr></thead>
        <tbody id="tensors" @keydown=${onKey}>${repeat(rows, ({ tensor }) => tensor.name, line)}</tbody>
      </table>
    </div>
    <p id="more" class="note">${matching.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${matching.length}. Sort or filter to see others.` : nothing}</p>
  </section>`;
}

function histogram(bins: number[][], step: number | undefined, fate: string) {
  if (bins.length === 1)
    return html`<p id="grid-note" class="note">Every value is ${Number(bins[0][0].toPrecision(7))}. ${fate}</p>`;
  const [first, last] = step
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
  const axis = { title: 'weight', format: (value: number) => String(Number(value.toPrecision(3))) };
  return html`${chart('histogram', 'Histogram of the weights', [{ type: 'bar', barWidth: '100%', data: bins, markLine }], axis)}
    <p id="grid-note" class="note">${step ? `Lines mark the grid, of median step ${step}${every > 1 ? `, one in ${every}` : ''}.` : fate}</p>`;
}

export function detailSection(view: View) {
  const { store, state, model, figures } = view;
  const row = rowsOf(view).find(({ tensor }) => tensor.name === figures.selected);
  if (!row) return nothing;
  const { tensor, stored } = row;
  const [cell, fate] = fateOf(row, view);
  const { name, shape } = tensor;
  const detail = figures.detail.value;
  const setKept = (isKept: boolean) =>
    store.change({
      keep: isKept ? [...state.keep, name] : state.keep.filter((kept) => kept !== name),
    });
  function errorMap() {
    if (model.packed && cell !== 'exact')
      return html`<p class="note">To show its error, the original model is needed.</p>`;
    if (!detail?.errors)
      return html`<p class="note">It is restored as codes, with scales beside them.</p>`;
    return figure(cell === 'exact' ? 'No error' : 'Error, magnified', detail.errors);
  }
  return html`<section id="detail">
    <div class="row">
      <h2 id="tensor-name">${name} (${shape.join('×')})</h2>
      ${canQuantize(model) ? checkbox('keep', 'Keep exact', state.keep.includes(name), setKept) : nothing}
    </div>
    ${
      detail
        ? html`${histogram(detail.bins, stored?.step, fate)}<div class="maps" id="maps">${figure('Weights, top left corner', detail.weights)}${errorMap()}</div>`
        : html`<p class="note">${detail === null ? 'Its values cannot be shown.' : PENDING}</p>`
    }
  </section>`;
}
