// How small the file is to be, and what it restores to.
import { html, nothing } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import type { CompressOptions } from 'tensorpress';
import { size } from '../format';
import { bytesIn, isLossy } from '../setting';
import { canCalibrate, isOnnx, LOSSLESS, wayToCalibrate } from '../state';
import { choice, inputOf } from './controls';
import type { View } from './view';

const AS_GIVEN = 'the original types';
const TARGETS: Record<NonNullable<CompressOptions['as']>, string> = {
  int8: 'For wasm: less memory, and faster runs.',
  int4: 'For language models on WebGPU.',
  float16: 'For WebGPU: half the memory. It needs samples.',
  'int4-float16': 'For language models on WebGPU with 16-bit floats. It needs samples.',
};

function goalChoice({ store, state, model }: View) {
  const { rival, matches, samples } = state;
  if (!rival) return nothing;
  const option = (id: string, label: string, value: boolean) =>
    html`<label><input id=${id} type="radio" name="goal" .checked=${live(matches === value)} @change=${() => store.change({ matches: value })} /> ${label}</label>`;
  const lacking = samples ? wayToCalibrate(model) : 'samples';
  return html`<p class="row" role="radiogroup" aria-label="Goal">
      ${option('match', `As good as ${rival.name}`, true)} ${option('own-size', 'A size of my choice', false)}
    </p>
    ${matches && !canCalibrate(state, model) ? html`<p id="match-note" class="note">That needs ${lacking}. Until then, the slider counts.</p>` : nothing}`;
}

function targetChoice({ store, state: { target }, figures: { setting } }: View) {
  const shown = isLossy(setting) ? target : undefined;
  const names = [AS_GIVEN, ...(Object.keys(TARGETS) as (keyof typeof TARGETS)[])] as const;
  const note = isLossy(setting) ? shown && TARGETS[shown] : 'Other types need a lossy setting.';
  return html`<p>
    ${choice('target', 'Restore to', names, shown ?? AS_GIVEN, (name) => store.change({ target: name === AS_GIVEN ? undefined : name }), { isDisabled: !isLossy(setting) })}
    <span id="target-note" class="note">${note}</span>
  </p>`;
}

function labelOf({ state: { megabytes, rival }, figures: { setting } }: View): string {
  if (setting.match !== undefined) return `The smallest that is no worse than ${rival?.name}`;
  if (setting.targetBytes) return `At most ${size(Number(bytesIn(megabytes)))}`;
  return setting.bits ? `${setting.bits} bits per weight` : 'Lossless';
}

/** With a size or a match, the slider shows what that came to. Undefined until that is known. */
function sliderPlace({ state, figures: { setting, packed } }: View): number | undefined {
  if (setting.bits || !isLossy(setting)) return state.bits;
  if (!packed.value) return undefined;
  const { bitsPerWeight } = packed.value;
  return bitsPerWeight ? Math.min(LOSSLESS - 0.25, bitsPerWeight) : LOSSLESS;
}

export function budget(view: View) {
  const { store, state, model } = view;
  const label = labelOf(view);
  const place = sliderPlace(view);
  const isUnread = state.megabytes.trim() !== '' && !bytesIn(state.megabytes);
  return html`${goalChoice(view)}
    <label for="bits" id="bits-label">${label}</label>
    <input id="bits" type="range" min="1" max=${LOSSLESS} step="0.25" aria-valuetext=${label} class=${place === undefined ? 'pending' : ''} .value=${live(String(place ?? state.bits))}
      @input=${(event: Event) => store.change({ bits: inputOf(event).valueAsNumber, megabytes: '', matches: false })} />
    <div class="row ends">
      <span>1 bit</span>
      <label>or <input id="megabytes" inputmode="decimal" aria-invalid=${isUnread} .value=${live(state.megabytes)} @input=${(event: Event) => store.change({ megabytes: inputOf(event).value, matches: false })} /> MB</label>
      <span>lossless</span>
    </div>
    ${isUnread ? html`<p id="size-note" class="note" role="alert">That is no size such as 2.5 or 300 kB, so the slider counts.</p>` : nothing}
    ${isOnnx(model) ? targetChoice(view) : nothing}`;
}
