import { html, nothing } from 'lit-html';
import { countOf, percent, size } from '../format';
import { canQuantize } from '../state';
import { budget } from './budget';
import { warningNotes } from './controls';
import { PENDING, type View } from './view';

interface Measure {
  bytes: number;
  estimated?: boolean;
}

const USUAL_LOSSLESS_SHARE = 0.83;
const BITS_PER_SECOND = [10e6, 100e6];

const sizeText = ({ bytes, estimated }: Measure) =>
  estimated ? `about ${size(bytes)}` : size(bytes);

/** For the moment before the result is there. A typed size may be impossible and a match is unknown, so they get none. */
function estimateOf({ model, figures: { setting, packed, forTask } }: View): Measure | undefined {
  const { bits, targetBytes, match, keep = [] } = setting;
  if (targetBytes || match || packed.problem || forTask.problem) return undefined;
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

export function sizeSection(view: View) {
  const { model, figures } = view;
  const { originalBytes } = model.info;
  const { info, warnings, updates = {}, updateBytes = 0 } = figures.packed.value ?? {};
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
    <h2>The model's size</h2>
    <p id="headline">${headline}</p>
    ${canQuantize(model) ? budget(view) : nothing}
    <table>
      <thead><tr><th>File</th><th class="bar-cell">Size</th><th>4G</th><th>Cable</th></tr></thead>
      <tbody id="bars">
        ${row('original', { bytes: originalBytes })}${row('gzip', figures.gzip.value)}${row('.tpz', ours, 'ours')}
        ${Object.keys(updates).length > 0 ? row('update', { bytes: updateBytes }, 'ours') : nothing}
      </tbody>
    </table>
    <p class="note">
      4G is 10 Mbit/s and cable 100. ${info && !info.lossless ? 'What it restores is not the original.' : nothing}
      ${speed ? `It decoded here at ${(speed / 1e6).toFixed(0)} MB/s.` : nothing}
    </p>
    ${warningNotes('warnings', warnings)}
  </section>`;
}
