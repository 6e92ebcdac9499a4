import { html, nothing } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { countOf, percent, size } from '../format';
import { canQuantize, isLossy, isOnnx, LOSSLESS } from '../state';
import { checkbox, filePicker, inputOf } from './controls';
import { PENDING, type View } from './view';

interface Measure {
  bytes: number;
  estimated?: boolean;
}

const USUAL_LOSSLESS_SHARE = 0.83;
const BITS_PER_SECOND = [10e6, 100e6];

const sizeText = ({ bytes, estimated }: Measure) =>
  estimated ? `about ${size(bytes)}` : size(bytes);

/** For the moment before the result is there. A typed size may be impossible, and gets none. */
function estimateOf({
  model,
  figures: { setting, packed, statistics },
}: View): Measure | undefined {
  const { bits, targetBytes, keep = [] } = setting;
  if (targetBytes || packed.problem || statistics.problem) return undefined;
  let bytes = USUAL_LOSSLESS_SHARE * model.info.originalBytes;
  for (const { name, shape, originalBytes } of bits ? model.info.tensors : []) {
    const isWeight = shape.length > 1 && countOf(shape) >= 1024 && !keep.includes(name);
    if (isWeight)
      bytes += Math.min(
        0,
        (countOf(shape) * Number(bits)) / 8 - USUAL_LOSSLESS_SHARE * originalBytes,
      );
  }
  return { bytes, estimated: true };
}

function budget({ store, state, model, figures: { setting } }: View) {
  const label = setting.targetBytes
    ? 'The size that you typed'
    : isLossy(setting)
      ? `${setting.bits} bits per weight`
      : 'Lossless';
  return html`<label for="bits" id="bits-label">${label}</label>
    <input id="bits" type="range" min="1" max=${LOSSLESS} step="0.25" aria-valuetext=${label} .value=${live(String(state.bits))}
      @input=${(event: Event) => store.change({ bits: inputOf(event).valueAsNumber, megabytes: '' })} />
    <div class="row ends">
      <span>1 bit</span>
      <label>or <input id="megabytes" inputmode="decimal" .value=${live(state.megabytes)} @input=${(event: Event) => store.change({ megabytes: inputOf(event).value })} /> MB</label>
      <span>lossless</span>
    </div>
    ${isOnnx(model) ? html`<p>${checkbox('as-int8', 'Restore as int8, for less memory and faster runs', state.asInt8, (asInt8) => store.change({ asInt8 }))}</p>` : nothing}`;
}

function updateNote({ store, state: { older }, figures: { packed } }: View) {
  const picker = filePicker('older', older ? 'Open another' : 'Open an older version', (files) =>
    store.open('older', () => files),
  );
  const hasNone = older && packed.value && packed.value.updateBytes === undefined;
  return html`<details>
    <summary>Is this a new version?</summary>
    <p id="update-note">${hasNone ? `An update from ${older.name} would not pay.` : 'Those who hold the older .tpz need only an update.'}</p>
    ${picker}
  </details>`;
}

export function sizeSection(view: View) {
  const { model, figures } = view;
  const { originalBytes } = model.info;
  const { info, updateBytes } = figures.packed.value ?? {};
  const ours = info ? { bytes: info.storedBytes } : estimateOf(view);
  const headline = info
    ? `${size(info.storedBytes)}, ${percent(info.storedBytes / originalBytes)} of the original`
    : ours
      ? `${sizeText(ours)}, estimated`
      : PENDING;
  const row = (name: string, measure: Measure | undefined, className = '') =>
    html`<tr class=${className}>
      <td>${name}</td>
      <td class="bar-cell">${measure ? sizeText(measure) : PENDING}<div class="bar" style="width: ${percent(Math.min(1, (measure?.bytes ?? 0) / originalBytes))}"></div></td>
      ${BITS_PER_SECOND.map((rate) => html`<td>${measure ? `${((8 * measure.bytes) / rate).toFixed(measure.bytes < 1e7 ? 2 : 1)} s` : PENDING}</td>`)}
    </tr>`;
  const speed = figures.speed.value;
  return html`<section>
    <h2>Size</h2>
    <p id="headline">${headline}</p>
    ${canQuantize(model) ? budget(view) : nothing}
    <table>
      <thead><tr><th>File</th><th class="bar-cell">Size</th><th>4G</th><th>Cable</th></tr></thead>
      <tbody id="bars">
        ${row('original', { bytes: originalBytes })}${row('gzip', figures.gzip.value)}${row('.tpz', ours, 'ours')}
        ${updateBytes === undefined ? nothing : row('update', { bytes: updateBytes }, 'ours')}
      </tbody>
    </table>
    <p class="note">
      4G is 10 Mbit/s and cable 100. ${info && !info.lossless ? 'What it restores is not the original.' : nothing}
      ${speed ? `It decoded here at ${(speed / 1e6).toFixed(0)} MB/s.` : nothing}
    </p>
    ${model.packed ? nothing : updateNote(view)}
  </section>`;
}
